//! The summary for people, on one screen.

mod explanations;

pub(super) use explanations::text as explanations;

use super::tables::{self, Content, Fit, Row, Table, sentences};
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
        text += &of_run(run, &style.filter, style.fit, None);
    }
    text + &warnings(summary)
}

/// The summary of one run. `filter` is written as command-line flags. With a `width`, lines are wrapped to fit it.
pub(crate) fn of_run(run: &Run, filter: &str, fit: Fit, width: Option<usize>) -> String {
    let mut lines = findings(run, fit, width);
    lines.extend(sentences::heading(run, filter, fit));
    for table in tables::of(run, fit) {
        lines.extend((!table.rows.is_empty()).then(String::new));
        lines.push(rendered(&table, width));
    }
    lines.extend(console(run, fit));
    lines.extend([String::new(), sentences::loss(run)]);
    lines.extend(sentences::overhead(run));
    wrapped(lines.join("\n"), width) + "\n"
}

/// The table of what each task is doing at the end of the run, with no row left out.
pub(crate) fn tasks(run: &Run, width: usize) -> String {
    let table = tables::waits::at_end(run, Fit::ALL);
    wrapped(rendered(&table, Some(width)), Some(width))
}

fn wrapped(text: String, width: Option<usize>) -> String {
    let Some(width) = width else { return text };
    let options = textwrap::Options::new(width).subsequent_indent("  ");
    text.lines().map(|line| textwrap::fill(line, &options)).collect::<Vec<_>>().join("\n")
}

fn findings(run: &Run, fit: Fit, width: Option<usize>) -> Vec<String> {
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
                    (!last_events.is_empty())
                        .then(|| format!("\n{}", rendered(&last_events, width))),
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

/// Renders a table. One that is wider than `width` loses its columns of pictures. If it is still too wide, it is
/// split into pieces, one below the other, and each piece repeats the first column.
fn rendered(table: &Table, width: Option<usize>) -> String {
    let render = |places: &Vec<usize>| {
        let header: Vec<_> =
            places.iter().map(|&place| table.columns[place].title.as_str()).collect();
        let is_left = |column: usize| table.columns[places[column]].content != Content::Figure;
        let cells = |row: &Row| places.iter().map(|&place| row.cells[place].clone()).collect();
        columns::render_with(is_left, &header, table.rows.iter().map(cells))
    };
    let mut lines = Vec::new();
    if !table.rows.is_empty() {
        let pieces: Vec<_> = split(table, width.unwrap_or(usize::MAX)).iter().map(render).collect();
        lines.push(pieces.join("\n\n"));
    }
    lines.extend(rest(table.hidden));
    lines.extend(table.notes.iter().map(|note| textwrap::fill(note, TEXT_WIDTH)));
    lines.join("\n")
}

/// Splits the table into pieces that fit `width`, and returns the indices of each piece's columns.
fn split(table: &Table, width: usize) -> Vec<Vec<usize>> {
    const BETWEEN: usize = 2;
    let width_of = |place: usize| {
        let cells =
            table.rows.iter().map(|row| &row.cells[place]).chain([&table.columns[place].title]);
        cells.map(|cell| textwrap::core::display_width(cell)).max().unwrap_or(0) + BETWEEN
    };
    let widths: Vec<_> = (0..table.columns.len()).map(width_of).collect();
    let fits = |places: &[usize]| {
        places.iter().map(|&place| widths[place]).sum::<usize>() - BETWEEN <= width
    };
    let all: Vec<_> = (0..widths.len()).collect();
    if fits(&all) {
        return vec![all];
    }
    let mut pieces = vec![vec![0]];
    for place in (1..widths.len()).filter(|&place| table.columns[place].content != Content::Picture)
    {
        match pieces.last_mut() {
            Some(last) if last.len() == 1 || fits(&[&last[..], &[place]].concat()) => {
                last.push(place)
            }
            _ => pieces.push(vec![0, place]),
        }
    }
    pieces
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
