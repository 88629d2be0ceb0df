//! Instruction counts and sizes may not grow past what `docs/performance.md` says.

use xtask::tracehost::Tracehost;

const PAGE: &str = include_str!("../../docs/performance.md");

/// The first figure after the metric's name, in a table.
fn published(metric: &str) -> Option<f64> {
    let (_, rest) = PAGE.split_once(&format!("| `{metric}` |"))?;
    rest.split('|').next()?.replace([',', '*'], "").trim().parse().ok()
}

#[test]
fn no_count_or_size_is_past_its_published_figure() {
    let figures = xtask::bench::repeatable(&Tracehost::build().unwrap()).unwrap();
    assert!(figures.iter().any(|figure| figure.metric == "record_span_edge"));
    let grown: Vec<_> = figures
        .iter()
        .map(|figure| (&figure.metric, figure.value, published(&figure.metric)))
        .filter(|&(_, measured, published)| published.is_none_or(|published| measured > published))
        .collect();
    assert!(grown.is_empty(), "measured, and published in docs/performance.md: {grown:?}");
}
