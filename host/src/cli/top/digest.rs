//! What `decode` would say of the run so far, laid out for the terminal's width.

use super::controls::Page;
use crate::Run;
use crate::output::{Fit, terminal};

const TOO_LONG: &str =
    "The tables are too long to keep up to date. Save the capture, and decode it.";

#[derive(Default)]
pub(super) struct Digest {
    /// The filter's flags, as the user typed them.
    filter: String,
    run: Option<Run>,
    is_too_long: bool,
    /// A cache of the text that was last laid out, with its page and its width.
    laid_out: Option<((Page, usize), String)>,
}

impl Digest {
    pub(super) fn new(filter: String) -> Self {
        Self { filter, ..Self::default() }
    }

    /// Sets the run to show. `None` means that the run has grown too large to copy.
    pub(super) fn replace(&mut self, run: Option<Run>) {
        self.is_too_long = run.is_none();
        self.run = run;
        self.laid_out = None;
    }

    /// The findings' messages, wrapped to `width`. Each line comes with whether its finding is certain.
    pub(super) fn findings(&self, width: usize) -> Vec<(String, bool)> {
        let options = textwrap::Options::new(width).subsequent_indent("  ");
        let findings = self.run.iter().flat_map(|run| &run.findings);
        let lines = findings.flat_map(|finding| {
            textwrap::wrap(&finding.message, &options)
                .into_iter()
                .map(|line| (line.into(), finding.certain))
        });
        lines.collect()
    }

    /// The text of `page`. It is empty for `Page::Live`, which is drawn from the board instead.
    pub(super) fn text(&mut self, page: Page, width: usize) -> &str {
        self.laid_out.take_if(|(own, _)| *own != (page, width));
        let lay_out = || match (&self.run, page) {
            (_, Page::Live) => String::new(),
            (None, _) => if self.is_too_long { TOO_LONG } else { "" }.into(),
            (Some(run), Page::Summary) => {
                terminal::of_run(run, &self.filter, Fit::SCREEN, Some(width))
            }
            (Some(run), Page::Tasks) if run.at_end.is_empty() => "No task has been seen.".into(),
            (Some(run), Page::Tasks) => terminal::tasks(run, width),
        };
        &self.laid_out.get_or_insert_with(|| ((page, width), lay_out())).1
    }
}
