//! What the command line calls each of `decode`'s formats.

use super::destination::extension_of;
use crate::Format;
use crate::error::{Result, fail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use std::path::Path;

/// Each format, with its name, its file extensions and its help text.
pub(crate) const FORMATS: [(Format, &str, &[&str], &str); 9] = [
    (Format::Summary, "summary", &["txt"], "A small timeline and the load tables, for a terminal"),
    (Format::Json, "json", &[], "The summary, for scripts"),
    (Format::Events, "events", &[], "Every event as a line of text"),
    (Format::Jsonl, "jsonl", &["jsonl"], "Every event as a line of JSON"),
    (Format::Csv, "csv", &["csv"], "Span statistics, or with --window each window's figures"),
    (
        Format::Perfetto,
        "perfetto",
        &["pftrace", "perfetto-trace"],
        "A timeline for ui.perfetto.dev",
    ),
    (Format::Chrome, "chrome", &["json"], "A timeline as Chrome trace JSON"),
    (Format::Html, "html", &["html", "htm"], "A report with a timeline, in one file"),
    (Format::Folded, "folded", &["folded"], "Stacks with their nanoseconds, for a flame graph"),
];

/// What `--format` asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Choice {
    Stream(Format),
    /// Parquet is a folder of files rather than one stream, so the library's `Format` has no variant for it.
    Parquet,
}

pub(super) fn parser() -> impl TypedValueParser<Value = Choice> {
    let streams = FORMATS.map(|(_, name, _, help)| PossibleValue::new(name).help(help));
    let parquet = PossibleValue::new("parquet").help("Tables for SQL, in the folder that -o names");
    PossibleValuesParser::new(streams.into_iter().chain([parquet])).map(|chosen| {
        let row = FORMATS.iter().find(|(_, name, ..)| *name == chosen);
        row.map_or(Choice::Parquet, |row| Choice::Stream(row.0))
    })
}

pub(super) fn by_extension(output: Option<&Path>) -> Result<Format> {
    let Some(extension) = extension_of(output) else { return Ok(Format::default()) };
    match FORMATS.iter().find(|(_, _, extensions, _)| extensions.contains(&extension.as_str())) {
        Some(&(format, ..)) => Ok(format),
        None if extension == "parquet" => {
            fail!(
                "Parquet tables take a folder, since there are several. Write --format parquet -o FOLDER"
            )
        }
        None => fail!(
            "no format goes with `.{extension}`. Add --format, or use .html, .pftrace, .json, .jsonl, .csv or .folded"
        ),
    }
}
