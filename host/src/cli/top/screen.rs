//! Draws one frame of `top`, in whatever size the terminal has.

use super::controls::{Controls, Order, Page};
use crate::output::live::{Board, Core, Cost, STEP};
use crate::trace::subject::SubjectKind;
use crate::trace::text::printable;
use crate::trace::units::{counted, duration, grouped, percent, signed_duration};
use indicatif::HumanBytes;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Row, Table};
use std::cmp::Reverse;

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const STEPS_IN_A_SECOND: usize = (1_000_000_000 / STEP) as usize;

#[derive(Default)]
pub(super) struct Link {
    pub(super) name: String,
    pub(super) bytes: u64,
    /// Bytes a second.
    pub(super) rate: u64,
    pub(super) events: u64,
    pub(super) lost: u64,
    pub(super) notice: Option<String>,
}

pub(super) struct Shown<'a> {
    pub(super) board: &'a Board,
    pub(super) link: &'a Link,
    pub(super) controls: &'a Controls,
    /// Each line of the findings, with whether its finding is certain.
    pub(super) findings: &'a [(String, bool)],
    /// The text of the current page, unless that is `Page::Live`.
    pub(super) text: &'a str,
}

impl Shown<'_> {
    /// Returns how far the page can be scrolled.
    pub(super) fn draw(&self, frame: &mut Frame) -> usize {
        let room = if self.controls.page == Page::Summary { 0 } else { frame.area().height / 4 };
        let findings = &self.findings[..self.findings.len().min(room.into())];
        let [alarms, heading, body, keys] =
            Layout::vertical([Length(findings.len() as u16), Length(3), Fill(1), Length(1)])
                .areas(frame.area());
        let lines = findings.iter().map(|(message, is_certain)| match is_certain {
            true => Line::from(message.as_str()).red().bold(),
            false => Line::from(message.as_str()),
        });
        let lines: Vec<_> = lines.collect();
        frame.render_widget(Paragraph::new(lines), alarms);
        frame.render_widget(Paragraph::new(self.heading()), heading);
        frame.render_widget(self.keys(), keys);
        if self.controls.page == Page::Live {
            return self.draw_live_figures(frame, body);
        }
        let furthest = self.text.lines().count().saturating_sub(body.height.into());
        let lines = self.text.lines().skip(furthest.min(self.controls.scrolled.into()));
        let lines: Vec<_> = lines.take(body.height.into()).map(Line::from).collect();
        frame.render_widget(Paragraph::new(lines), body);
        furthest
    }

    /// Returns how many rows the longer table has no room for.
    fn draw_live_figures(&self, frame: &mut Frame, area: Rect) -> usize {
        let (board, height) = (self.board, usize::from(area.height));
        let [contexts, spans] =
            [self.sorted(board.contexts.values()), self.sorted(board.spans.values())];
        let logs: Vec<_> =
            board.logs.iter().filter(|(_, text)| self.controls.keeps(text)).collect();
        // Each part needs two lines beside its rows: a heading and a blank one. Room that a part does not need goes
        // to the others.
        let need = |rows: usize| if rows == 0 { 0 } else { rows + 2 };
        let cores = need(board.cores.len().min((height + 4) / 4));
        let room = height.saturating_sub(cores);
        let least_logs = need(logs.len()).min(room / 4);
        let tables = room - least_logs;
        let upper =
            need(contexts.len()).min((tables / 2).max(tables.saturating_sub(need(spans.len()))));
        let lower = need(spans.len()).min(tables - upper);
        let lengths = [cores, upper, lower, room - upper - lower].map(|rows| Length(rows as u16));
        let [core_area, upper, lower, log_area] = Layout::vertical(lengths).areas(area);

        self.draw_cores(frame, core_area);
        let hidden = [
            self.draw_costs(frame, upper, ["Task or interrupt", "Load"], &contexts),
            self.draw_costs(frame, lower, ["Span", "Self"], &spans),
        ];
        let latest =
            &logs[logs.len().saturating_sub(usize::from(log_area.height).saturating_sub(1))..];
        let lines = latest.iter().map(|(time, text)| {
            Line::from(vec![format!("{:>9}  ", signed_duration(*time)).dim(), text.as_str().into()])
        });
        let title = (!latest.is_empty()).then(|| Line::from("Log").bold());
        frame.render_widget(
            Paragraph::new(title.into_iter().chain(lines).collect::<Vec<_>>()),
            log_area,
        );
        hidden[0].max(hidden[1])
    }

    fn heading(&self) -> Vec<Line<'_>> {
        let (Self { board, link, controls, .. }, gap) = (self, || Span::raw("   "));
        let mut first = vec![" tracehost top ".reversed(), " ".into()];
        first.extend(controls.is_paused.then(|| "PAUSED ".bold().yellow()));
        first.push(match &link.notice {
            Some(notice) => printable(notice).into_owned().yellow(),
            None => printable(&link.name).into(),
        });
        let lost = format!("{} lost", grouped(link.lost));
        let mut second = match link.events {
            0 => vec![
                "Waiting for events".into(),
                gap(),
                format!("{} so far", HumanBytes(link.bytes)).into(),
            ],
            events => vec![
                format!("At {}", signed_duration(board.now)).into(),
                gap(),
                counted(events, "event").into(),
            ],
        };
        second.extend([
            gap(),
            if link.lost > 0 { lost.red().bold() } else { lost.into() },
            gap(),
            format!("{}/s", HumanBytes(link.rate)).into(),
        ]);
        second.extend(
            (board.resets > 0)
                .then(|| [gap(), counted(board.resets, "reset").yellow()])
                .into_iter()
                .flatten(),
        );
        vec![first.into(), second.into()]
    }

    fn draw_cores(&self, frame: &mut Frame, area: Rect) {
        let name_width =
            self.board.cores.values().map(|core| core.name.len()).max().unwrap_or(0) as u16;
        let marks = usize::from(area.width.saturating_sub(name_width + 11));
        let row = |core: &Core| {
            let [busy, known] = core
                .history
                .iter()
                .rev()
                .take(STEPS_IN_A_SECOND)
                .fold([0; 2], |sum, step| [sum[0] + step[0], sum[1] + step[1]]);
            let mark = |&[busy, known]: &[u64; 2]| {
                (busy * 7 + known / 2).checked_div(known).map_or('?', |level| BARS[level as usize])
            };
            let history: String = core
                .history
                .iter()
                .skip(core.history.len().saturating_sub(marks))
                .map(mark)
                .collect();
            Row::new([
                core.name.clone().into(),
                Line::from(percent(busy, known)).right_aligned(),
                Line::from(history).cyan(),
            ])
        };
        let history = format!("History: a mark is {} ms, and ? is unknown", STEP / 1_000_000);
        let header = Row::new([
            Line::from("Core"),
            Line::from("Load").right_aligned(),
            Line::from(history).not_bold().dim(),
        ]);
        let table = Table::new(
            self.board.cores.values().map(row),
            [Length(name_width), Length(7), Fill(1)],
        );
        frame.render_widget(table.column_spacing(2).header(header.bold()), without_last_line(area));
    }

    fn sorted<'a>(&self, costs: impl Iterator<Item = &'a Cost>) -> Vec<&'a Cost> {
        let mut costs: Vec<_> = costs.filter(|cost| self.controls.keeps(&cost.name)).collect();
        costs.sort_by_key(|cost| {
            (
                Reverse(
                    [cost.nanos, cost.wall.count, cost.wall.max, 0][self.controls.order as usize],
                ),
                &cost.name,
            )
        });
        costs
    }

    /// Draws one table of costs. Returns how many of its rows do not fit.
    fn draw_costs(
        &self,
        frame: &mut Frame,
        area: Rect,
        [subject, cost]: [&str; 2],
        costs: &[&Cost],
    ) -> usize {
        let board = self.board;
        let elapsed = (board.now - board.since.unwrap_or(board.now)).max(0) as u64;
        let known = board.cores.values().map(|core| core.known).max().unwrap_or(elapsed);
        let cells = |texts: [String; 7]| {
            texts.into_iter().enumerate().map(|(index, text)| {
                if index < 2 { Line::from(text) } else { Line::from(text).right_aligned() }
            })
        };
        let row = |Cost { name, kind, nanos, wall }: &Cost| {
            let timed = |figure: String| if wall.count == 0 { "-".into() } else { figure };
            let rate = format!("{:.1}", wall.count as f64 * 1e9 / known.max(1) as f64);
            let kind = if *kind == SubjectKind::Span { "" } else { kind.as_str() };
            let times = [duration(wall.mean() as u64), duration(wall.max)].map(timed);
            let [mean, max] = times;
            Row::new(cells([
                name.clone(),
                kind.into(),
                percent(*nanos, known),
                timed(grouped(wall.count)),
                timed(rate),
                mean,
                max,
            ]))
        };
        let hidden = costs.len().saturating_sub(usize::from(area.height).saturating_sub(2));
        let subject = if hidden > 0 { format!("{subject} +{hidden}") } else { subject.into() };
        let marked = |title: &str, order| {
            if self.controls.order == order { format!("{title}▼") } else { title.into() }
        };
        let titles = [
            marked(&subject, Order::Name),
            "".into(),
            marked(cost, Order::Cost),
            marked("Count", Order::Count),
            "A second".into(),
            "Mean".into(),
            marked("Max", Order::Max),
        ];
        let name_width = area.width.saturating_sub(58).min(48);
        let table = Table::new(
            costs
                .iter()
                .skip(hidden.min(self.controls.scrolled.into()))
                .take(area.height.into())
                .map(|cost| row(cost)),
            [name_width, 9, 7, 10, 8, 9, 9].map(Length),
        );
        frame.render_widget(table.header(Row::new(cells(titles)).bold()), without_last_line(area));
        hidden
    }

    fn keys(&self) -> Line<'_> {
        let Controls { filter, is_typing, is_paused, page, .. } = self.controls;
        if *is_typing {
            return Line::from(vec![
                format!("Filter: {filter}").into(),
                " ".reversed(),
                "  Enter keeps it, Esc clears it".dim(),
            ]);
        }
        let filter = if filter.is_empty() { "filter".into() } else { format!("filter: {filter}") };
        let keys = [
            ("s", "sort".into()),
            ("/", filter),
            ("p", if *is_paused { "resume" } else { "pause" }.into()),
            ("r", "reset".into()),
            ("q", "quit".into()),
            ("t", if *page == Page::Tasks { "live" } else { "tasks" }.into()),
            ("Tab", if *page == Page::Summary { "live" } else { "summary" }.into()),
        ];
        keys.into_iter()
            .flat_map(|(key, what): (_, String)| {
                [
                    Span::styled(format!(" {key} "), Style::new().reversed()),
                    format!(" {what} ").into(),
                ]
            })
            .collect()
    }
}

fn without_last_line(area: Rect) -> Rect {
    Rect { height: area.height.saturating_sub(1), ..area }
}
