//! The summary for people, on one screen.

mod explanations;

pub(super) use explanations::text as explanations;

use super::tables::{self, Content, Fit, Table, sentences};
use super::{Style, columns};
use crate::analysis::summary::{Run, Summary};
use crate::trace::text::shortened;
use crate::trace::units::{counted, grouped, typed};

const CONSOLE_ROWS: usize = 5;
const TEXT_WIDTH: usize = 100;

pub(crate) fn summary(summary: &Summary, style: &Style) -> String {
    let mut text = String::new();
    for (index, run) in summary.runs.iter().enumerate() {
        if summary.runs.len() > 1 {
            text += &format!("{}Run {index}: ", if index == 0 { "" } else { "\n" });
        }
        text += &of_run(run, &style.filter, style.fit);
    }
    text + &warnings(summary)
}

/// `filter` is as its flags would be typed.
pub(crate) fn of_run(run: &Run, filter: &str, fit: Fit) -> String {
    let mut lines = findings(run, fit);
    lines.extend(sentences::heading(run, filter, fit));
    for table in tables::of(run, fit) {
        lines.extend((!table.rows.is_empty()).then(String::new));
        lines.push(rendered(&table));
    }
    lines.extend(console(run, fit));
    lines.extend([String::new(), sentences::loss(run)]);
    lines.extend(sentences::overhead(run));
    lines.join("\n") + "\n"
}

fn findings(run: &Run, fit: Fit) -> Vec<String> {
    let mut lines = Vec::new();
    for finding in run.findings.iter().take(fit.rows) {
        lines.push(finding.message.clone());
        match run.fault.as_ref().filter(|_| finding.code == "fault") {
            Some(crash) => {
                lines.extend(
                    sentences::fault_details(crash, fit).iter().map(|line| format!("  {line}")),
                );
                let last_events = sentences::last_events(crash, fit);
                lines.extend(
                    (!last_events.is_empty()).then(|| format!("\n{}", rendered(&last_events))),
                );
            }
            None => lines.push(format!("  {}", see_it([finding.from_ns, finding.to_ns]))),
        }
    }
    lines.extend(rest(run.findings.len().saturating_sub(fit.rows)));
    lines.extend((!lines.is_empty()).then(String::new));
    lines
}

fn see_it([from, to]: [i64; 2]) -> String {
    format!("See it with --from {} --to {}", typed(from.max(0)), typed(to))
}

fn rendered(table: &Table) -> String {
    let header: Vec<_> = table.columns.iter().map(|column| column.title.as_str()).collect();
    let is_left = |place: usize| table.columns[place].content != Content::Figure;
    let mut lines = Vec::new();
    if !table.rows.is_empty() {
        lines.push(columns::render_with(
            is_left,
            &header,
            table.rows.iter().map(|row| row.cells.clone()),
        ));
    }
    lines.extend(rest(table.hidden));
    lines.extend(table.notes.iter().map(|note| textwrap::fill(note, TEXT_WIDTH)));
    lines.join("\n")
}

fn rest(hidden: usize) -> Option<String> {
    (hidden > 0).then(|| format!("... and {} more, which --all shows", grouped(hidden as u64)))
}

fn console(run: &Run, fit: Fit) -> Vec<String> {
    let limit = if fit.shows_each { usize::MAX } else { CONSOLE_ROWS };
    let shown = &run.console[run.console.len().saturating_sub(limit)..];
    let title = match (shown.len() as u64, run.console_lines) {
        (0, _) => return Vec::new(),
        (count, all) if count == all => "\nConsole:".into(),
        (count, all) => format!(
            "\nConsole, the last {count} of {} (--format events shows all):",
            counted(all, "line")
        ),
    };
    [title]
        .into_iter()
        .chain(shown.iter().map(|line| format!("  {}", shortened(line, TEXT_WIDTH))))
        .collect()
}

fn warnings(summary: &Summary) -> String {
    let mut text = String::new();
    for warning in &summary.warnings {
        let times = if warning.count > 1 {
            format!(" ({} times)", grouped(warning.count))
        } else {
            String::new()
        };
        let options = textwrap::Options::new(TEXT_WIDTH)
            .subsequent_indent("  ")
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        text += &(textwrap::fill(&format!("Warning: {}{times}.", warning.message), options) + "\n");
    }
    text
}
