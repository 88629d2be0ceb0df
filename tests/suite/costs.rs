//! Instruction counts and sizes may not grow past what `docs/performance.md` says.

use xtask::tracehost::Tracehost;

const PAGE: &str = include_str!("../../docs/performance.md");

/// The first figure after the metric's name, in a table.
fn published(metric: &str) -> Option<f64> {
    let (_, rest) = PAGE.split_once(&format!("| `{metric}` |"))?;
    rest.split('|').next()?.replace([',', '*'], "").trim().parse().ok()
}

/// How far a figure may move with no change to the code. The order of functions and of sites depends on the checkout's
/// path, and with it the linker's padding and the bytes that the drain encodes.
fn leeway(metric: &str, published: f64) -> f64 {
    match metric {
        "flash" | "flash_speed" | "flash_for_flush" => 16.0,
        "flash_per_site" | "flash_per_span_site" => 1.6,
        _ => published / 100.0,
    }
}

#[test]
fn no_count_or_size_is_past_its_published_figure() {
    let tracehost = Tracehost(env!("CARGO_BIN_EXE_tracehost-under-test").into());
    let figures = xtask::bench::repeatable(&tracehost).unwrap();
    assert!(figures.iter().any(|figure| figure.metric == "record_span_edge"));
    figures.iter().for_each(|figure| println!("{} {}", figure.metric, figure.value));
    let grown: Vec<_> = figures
        .iter()
        .map(|figure| (&figure.metric, figure.value, published(&figure.metric)))
        .filter(|&(metric, measured, published)| {
            published.is_none_or(|published| match metric.as_str() {
                "flight_recorder_events" => measured < published - leeway(metric, published),
                _ => measured > published + leeway(metric, published),
            })
        })
        .collect();
    assert!(grown.is_empty(), "measured, and published in docs/performance.md: {grown:?}");
}
