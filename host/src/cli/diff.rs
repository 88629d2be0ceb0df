//! `tracehost diff`: compares the captures of two builds, and fails on a regression.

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

/// Compare the captures of two builds by name, and exit with 1 on a regression or a new fault
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost diff old.trace new.trace --elf old.elf --elf new.elf
  tracehost diff old.trace new.trace --elf old.elf --elf new.elf --threshold 2% -o diff.md
  tracehost diff --old old.trace old.trace --new new.trace new.trace --elf old.elf --elf new.elf")]
pub(super) struct Arguments {
    /// The capture to compare with
    #[arg(required_unless_present = "olds", conflicts_with_all = ["olds", "news"])]
    old: Option<OsString>,
    /// The capture to judge
    #[arg(required_unless_present = "news")]
    new: Option<OsString>,
    /// Several captures to compare with. A change must then stand out from the spread between them
    #[arg(long = "old", value_name = "CAPTURE", num_args = 1.., requires = "news")]
    olds: Vec<OsString>,
    /// Several captures to judge
    #[arg(long = "new", value_name = "CAPTURE", num_args = 1.., requires = "olds")]
    news: Vec<OsString>,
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
    /// Also show what has not changed, and all that only follows or is uncertain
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

/// Reads `5%` or `5`. A bare number between 0 and 1 is refused, since `0.05` could mean either 5% or 0.05%.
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
    let olds: Vec<_> = arguments.old.iter().chain(&arguments.olds).collect();
    let news: Vec<_> = arguments.new.iter().chain(&arguments.news).collect();
    let uris: Vec<_> = olds.iter().chain(&news).map(|input| Uri::parse(input)).collect();
    // Two builds may have the same tracepoints, so that both ELFs match both captures. The first match is used, so
    // the old side tries the ELFs in the order given, and the new side in reverse.
    let connections = [arguments.elf.clone(), arguments.elf.iter().rev().cloned().collect()]
        .map(Connection::with_elves);
    let (destination, writer) = Destination::open(output, &connections[0].files(&uris))?;
    let summarize = |input: &OsString, connection| {
        let mut summary =
            Inputs::open(std::slice::from_ref(input), connection, &arguments.selection)?
                .summarize()?;
        // Each capture is given the ELFs of both sides, so it is normal that one is unused.
        summary.warnings.retain(|warning| !Code::UNUSED_ELF.is_of(warning));
        Result::Ok(Totals::of(&summary))
    };
    let add_up = |inputs: &[&OsString], connection, side| {
        let mut totals = Totals::default();
        for input in inputs {
            match uris.len() {
                2 => totals = summarize(input, connection)?,
                _ => totals.add_capture(summarize(input, connection)?),
            }
        }
        totals
            .warnings
            .iter()
            .for_each(|warning| say("warning", &format!("{side}: {}", warning.message)));
        Result::Ok(totals)
    };
    let (old, new) =
        (add_up(&olds, &connections[0], "old")?, add_up(&news, &connections[1], "new")?);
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
