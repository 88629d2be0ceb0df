//! What `--window` adds to the summary.

use super::{NAME_WIDTH, ROWS, write_rest};
use crate::analysis::summary::{Run, WindowFigures};
use crate::output::{Sink, table};
use crate::trace::text::shortened;
use crate::trace::units::{counted, duration, grouped, percent, signed_duration, typed};

const BAR_WIDTH: f64 = 20.0;

pub(super) fn write(run: &Run, limit: usize, sink: &mut Sink) {
    let Some(windows) = &run.windows else { return };
    let load = |window: &WindowFigures| {
        window.load().map_or("-".into(), |load| format!("{:.2}%", load * 100.0))
    };
    let row = |window: &WindowFigures| {
        let unknown = window.cores.iter().map(|core| core.unknown_ns).fold(0, u64::saturating_add);
        let longest = window.spans.iter().max_by_key(|span| span.max_ns);
        vec![
            format!("{:>9}", signed_duration(window.start_ns)),
            "█".repeat((window.load().unwrap_or(0.0) * BAR_WIDTH).round() as usize),
            longest.map_or("-".into(), |span| shortened(&span.name, NAME_WIDTH)),
            longest.map_or("-".into(), |span| duration(span.max_ns)),
            grouped(window.span_count()),
            load(window),
            percent(unknown, window.duration_ns.saturating_mul(window.cores.len() as u64)),
        ]
    };
    let shown =
        &windows.list[..windows.list.len().min(if limit == ROWS { 2 * ROWS } else { limit })];
    table::write(
        sink,
        3,
        &["   Window", "", "Longest span", "Time", "Spans", "Load", "Unknown"],
        shown.iter().map(row),
    );
    write_rest(windows.list.len() - shown.len(), sink);
    write!(sink, "{} of {}", counted(windows.count, "window"), duration(windows.length_ns));
    match &windows.busiest {
        Some(busiest) if busiest.load().is_some() => {
            writeln!(
                sink,
                ". The busiest is at {}, with {}.",
                signed_duration(busiest.start_ns),
                load(busiest)
            )
        }
        Some(busiest) => {
            writeln!(sink, ". The busiest is at {}.", signed_duration(busiest.start_ns))
        }
        None => writeln!(sink, "."),
    }
    match windows.steady_from_ns {
        Some(from) if from - run.start_ns < windows.length_ns as i64 / 2 => {
            writeln!(sink, "Steady throughout.")
        }
        Some(from) => writeln!(
            sink,
            "Steady from {}. To leave out the warm-up, pass --from {}.",
            signed_duration(from),
            typed(from)
        ),
        None => writeln!(
            sink,
            "Not steady: the last three whole windows are missing, empty, or differ by over a tenth."
        ),
    }
}
