//! The keys of `top`, and the state that they change: the page, the order, the filter and the pause.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const SCREENFUL: i16 = 20;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Order {
    #[default]
    Cost,
    Count,
    Max,
    Name,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Page {
    #[default]
    Live,
    Summary,
    Tasks,
}

#[derive(Default)]
pub(super) struct Controls {
    pub(super) order: Order,
    pub(super) filter: String,
    pub(super) is_typing: bool,
    pub(super) is_paused: bool,
    pub(super) page: Page,
    /// How many of the page's lines, or of each live table's rows, are above the screen.
    pub(super) scrolled: u16,
}

pub(super) enum Action {
    None,
    Reset,
    Quit,
}

impl Controls {
    pub(super) fn press(&mut self, key: KeyEvent) -> Action {
        match key.code {
            KeyCode::Char('c') if key.modifiers.contains(KeyModifiers::CONTROL) => {
                return Action::Quit;
            }
            KeyCode::Esc => {
                self.filter.clear();
                self.is_typing = false;
            }
            KeyCode::Tab => self.toggle(Page::Summary),
            KeyCode::Down => self.scroll(1),
            KeyCode::Up => self.scroll(-1),
            KeyCode::PageDown => self.scroll(SCREENFUL),
            KeyCode::PageUp => self.scroll(-SCREENFUL),
            KeyCode::Enter => self.is_typing = false,
            KeyCode::Backspace if self.is_typing => _ = self.filter.pop(),
            KeyCode::Char(letter) if self.is_typing => self.filter.push(letter),
            KeyCode::Char('/') => self.is_typing = true,
            KeyCode::Char('p' | ' ') => self.is_paused = !self.is_paused,
            KeyCode::Char('s') => {
                self.order =
                    [Order::Count, Order::Max, Order::Name, Order::Cost][self.order as usize]
            }
            KeyCode::Char('t') => self.toggle(Page::Tasks),
            KeyCode::Char('r') => return Action::Reset,
            KeyCode::Char('q') => return Action::Quit,
            _ => {}
        }
        Action::None
    }

    fn scroll(&mut self, lines: i16) {
        self.scrolled = self.scrolled.saturating_add_signed(lines);
    }

    fn toggle(&mut self, page: Page) {
        self.page = if self.page == page { Page::Live } else { page };
        self.scrolled = 0;
    }

    pub(super) fn keeps(&self, text: &str) -> bool {
        text.to_lowercase().contains(&self.filter.to_lowercase())
    }
}
