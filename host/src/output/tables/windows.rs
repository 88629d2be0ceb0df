//! The table that `--window` adds to the summary: a row for each window of time, and notes on which window is the
//! busiest and from when the run is steady.

use super::table::{Fit, Row, Table, figure, or_none, picture, text};
use crate::analysis::summary::{Run, WindowFigures, Windows};
use crate::trace::units::{counted, duration, grouped, percent, signed_duration, typed};

const BAR_WIDTH: f64 = 20.0;

pub(super) fn windows(run: &Run, fit: Fit) -> Table {
    let row = |window: &WindowFigures| {
        let unknown = window.cores.iter().map(|core| core.unknown_ns).fold(0, u64::saturating_add);
        let longest = window.spans.iter().max_by_key(|span| span.max_ns);
        let measures = |kind| window.measures.iter().filter(move |own| own.kind == kind);
        let lock_wait = measures("lock_wait_ns").map(|own| own.max as u64).max();
        let failed_sends =
            measures("failed_sends").map(|own| own.count).reduce(u64::saturating_add);
        Row::of([
            format!("{:>9}", signed_duration(window.start_ns)),
            "█".repeat((window.load().unwrap_or(0.0) * BAR_WIDTH).round() as usize),
            or_none(longest.map(|span| fit.name(&span.name))),
            or_none(longest.map(|span| duration(span.max_ns))),
            grouped(window.span_count()),
            load(window),
            percent(unknown, window.duration_ns.saturating_mul(window.cores.len() as u64)),
            or_none(lock_wait.map(duration)),
            or_none(failed_sends.map(grouped)),
        ])
    };
    let columns = [
        text("   Window", "When it begins"),
        picture("", "Its load"),
        text("Longest span", "Of those that end in it"),
        figure("Time", "That span's"),
        figure("Spans", "How many end in it"),
        figure("Load", "Of all cores"),
        figure("Unknown", "The share that the capture does not hold"),
        figure("Lock wait", "The longest that ends in it").optional(),
        figure("Failed sends", "To any queue").optional(),
    ];
    let table = Table::new("windows", "Windows", columns);
    let Some(windows) = &run.windows else { return table };
    table.with_rows(&windows.list, fit.rows.saturating_mul(2), row).with_notes(notes(run, windows))
}

fn load(window: &WindowFigures) -> String {
    or_none(window.load().map(|load| format!("{:.2}%", load * 100.0)))
}

fn notes(run: &Run, windows: &Windows) -> [String; 2] {
    let busiest = match &windows.busiest {
        Some(own) if own.load().is_some() => {
            format!(" The busiest is at {}, with {}.", signed_duration(own.start_ns), load(own))
        }
        Some(own) => format!(" The busiest is at {}.", signed_duration(own.start_ns)),
        None => String::new(),
    };
    let steadiness = match windows.steady_from_ns {
        Some(from) if from - run.start_ns < windows.length_ns as i64 / 2 => "Steady throughout.".into(),
        Some(from) => format!("Steady from {}. To leave out the warm-up, pass --from {}.", signed_duration(from), typed(from)),
        None => "Not steady: the last three whole windows are missing, empty, or differ by over a tenth.".into(),
    };
    [
        format!(
            "{} of {}.{busiest}",
            counted(windows.count, "window"),
            duration(windows.length_ns)
        ),
        steadiness,
    ]
}
