//! `tracehost diff`.

use super::destination::{Destination, extension_of};
use super::input::{Connection, Inputs};
use super::selection::Selection;
use super::{INCONCLUSIVE, VIOLATED, print, say};
use crate::error::{Result, fail};
use crate::input::Uri;
use crate::judge::diff::{Change, Totals, diff};
use crate::output::verdicts::{self, Report};
use crate::trace::units::parse_percent;
use crate::trace::warning::Code;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Compare two captures by name, and exit with 1 on a regression or a new fault
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost diff old.trace new.trace --elf old.elf --elf new.elf
  tracehost diff old.trace new.trace --elf old.elf --elf new.elf --threshold 2% -o diff.md")]
pub(super) struct Arguments {
    /// The capture to compare with
    old: OsString,
    /// The capture to judge
    new: OsString,
    /// A firmware, for its names; the old one first
    #[arg(long, value_name = "FILE")]
    elf: Vec<PathBuf>,
    /// The least change that counts
    #[arg(long, value_name = "PERCENT", default_value = "5%", value_parser = threshold)]
    threshold: f64,
    /// What to write [default: by the extension of -o, else summary]
    #[arg(long, short)]
    format: Option<Form>,
    /// Write here. The table still goes to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also exit with 3 if anything is uncertain that looks no slower
    #[arg(long)]
    strict: bool,
    /// Also show what has not changed
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Summary,
    Json,
    Markdown,
}

/// A bare number below 1 could be meant as a share.
fn threshold(text: &str) -> std::result::Result<f64, String> {
    match text.trim().parse::<f64>() {
        Ok(percent @ (0.0 | 1.0..)) => Ok(percent / 100.0),
        _ => parse_percent(text),
    }
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let output = arguments.output.as_deref().filter(|&path| path != Path::new("-"));
    let form = match (arguments.format, extension_of(output).as_deref()) {
        (Some(form), _) => form,
        (_, None | Some("txt")) => Form::Summary,
        (_, Some("json")) => Form::Json,
        (_, Some("md")) => Form::Markdown,
        (_, Some(other)) => {
            fail!("no format goes with `.{other}`. Add --format, or use .md, .json or .txt")
        }
    };
    let uris = [&arguments.old, &arguments.new].map(|input| Uri::parse(input));
    // Two builds may have the same tracepoints, and then each capture must try its own ELF first.
    let connections = [arguments.elf.clone(), arguments.elf.iter().rev().cloned().collect()]
        .map(Connection::with_elves);
    let (destination, writer) = Destination::open(output, &connections[0].files(&uris))?;
    let summarize = |input: &OsString, connection, side| {
        let inputs = Inputs::open(std::slice::from_ref(input), connection, &arguments.selection)?;
        let summary = inputs.summarize()?;
        summary
            .warnings
            .iter()
            .for_each(|warning| say("warning", &format!("{side}: {}", warning.message)));
        Result::Ok(Totals::of(&summary))
    };
    let (old, new) = (
        summarize(&arguments.old, &connections[0], "old")?,
        summarize(&arguments.new, &connections[1], "new")?,
    );
    refuse_numbers(&old, &new)?;

    let diff = diff(&old, &new, arguments.threshold);
    let report = Report::of_diff(&diff, arguments.all);
    let text = match form {
        Form::Summary => report.text(),
        Form::Json => verdicts::json(&diff),
        Form::Markdown => report.markdown(),
    };
    destination.write_whole(writer, &text)?;
    if output.is_some() {
        print(&report.text())?;
    }
    let is_uncertain = diff.items.iter().any(|item| item.change == Change::Uncertain);
    Ok(match diff.regression {
        true => VIOLATED,
        false if !diff.doubts.is_empty() || (arguments.strict && is_uncertain) => INCONCLUSIVE,
        false => 0,
    })
}

fn refuse_numbers(old: &Totals, new: &Totals) -> Result<()> {
    let is_numbered = [old, new].iter().any(|totals| Code::NO_NAMES.is_among(&totals.warnings));
    let mut builds = old.identities.iter().chain(&new.identities);
    let first = builds.next();
    if is_numbered && builds.any(|build| Some(build) != first) {
        fail!(
            "a site's number changes from build to build, so a diff needs names. Pass both firmwares with --elf"
        );
    }
    Ok(())
}
