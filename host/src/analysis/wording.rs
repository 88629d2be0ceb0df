//! Rewords advice for firmware that uses the C library. Warnings are written with the Rust API's names, and these are
//! replaced by text, so a phrase here must match its warning exactly.

const RUST_TO_C: [(&str, &str); 12] = [
    (
        "`tracecore::interrupt!` at the top of each handler",
        "`tracecore_interrupt_enter` and `tracecore_interrupt_exit` in each handler",
    ),
    (
        "wrap that in `tracecore::idle`",
        "put `tracecore_idle_begin` and `tracecore_idle_end` round that",
    ),
    ("`tracecore::measure_overhead!()`", "`TRACECORE_MEASURE_OVERHEAD()`"),
    ("`cores` in `recorder!`", "the library's option CORE_IDS"),
    (", or build the firmware with the feature `names-in-stream`", ""),
    ("`Paired` with `stops_in_sleep`", "the library's options REFERENCE and STOPS_IN_SLEEP"),
    ("`Paired`", "the library's option REFERENCE"),
    ("`UnderSbi`", "the library's option CLOCK sbi"),
    (
        "all sleep is inside `tracecore::idle`",
        "`tracecore_idle_begin` and `tracecore_idle_end` are round all sleep",
    ),
    ("Give the recorder the timebase", "Give `tracecore_start` the timebase"),
    ("`idle_end`", "`tracecore_idle_end`"),
    ("`tracecore::", "`tracecore_"),
];

pub(crate) fn for_c(advice: &str) -> String {
    RUST_TO_C.iter().fold(advice.into(), |text: String, (rust, c)| text.replace(rust, c))
}
