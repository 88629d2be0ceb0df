//! `tracehost check`: judges a capture by a budget file, or drafts a budget from a good capture.

use super::destination::{Destination, extension_of};
use super::input::{Connection, Inputs};
use super::selection::Selection;
use super::{INCONCLUSIVE, VIOLATED, print, say};
use crate::Summary;
use crate::error::{Error, Result, fail};
use crate::input::Container;
use crate::input::cannot_read;
use crate::judge::budget::{self, Rule};
use crate::judge::check::{Verdict, check};
use crate::judge::draft::draft;
use crate::output::verdicts::{self, Report};
use crate::trace::warning::Code;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Judge a capture by a timing budget, as a gate for CI
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tracehost check good.trace --elf firmware.elf --draft -o budget.toml
  tracehost check run.trace --elf firmware.elf --budget budget.toml
  tracehost check run.trace --elf firmware.elf --budget budget.toml -o junit.xml

A budget:
  [span.control]
  max = \"800us\"
  min_count = 100

  [core.\"core 0\"]
  max_load = \"70%\"")]
pub(super) struct Arguments {
    /// A capture file, - for stdin, or a device's URI
    #[arg(value_name = "INPUT")]
    inputs: Vec<OsString>,
    /// The limits, in TOML
    #[arg(long, short, value_name = "FILE", required_unless_present = "draft")]
    budget: Option<PathBuf>,
    /// Write a budget that this capture meets with room to spare
    #[arg(long, conflicts_with_all = ["budget", "format"])]
    draft: bool,
    /// What to write [default: by the extension of -o, else summary]
    #[arg(long, short)]
    format: Option<Form>,
    /// Write here. The table still goes to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Summary,
    Json,
    Markdown,
    Junit,
}

pub(super) fn run(arguments: Arguments) -> Result<u8> {
    let Arguments { budget, connection, output, .. } = &arguments;
    let output = output.as_deref().filter(|&path| path != Path::new("-"));
    let form = match (arguments.format, extension_of(output).as_deref()) {
        _ if arguments.draft && output.is_some_and(Path::is_file) => {
            fail!("the file exists, and a draft would replace its limits. Choose another -o")
        }
        (Some(form), _) => form,
        (_, Some("json")) => Form::Json,
        (_, Some("md")) => Form::Markdown,
        (_, Some("xml")) => Form::Junit,
        (_, Some(other)) if other != "txt" && !arguments.draft => {
            fail!("no format goes with `.{other}`. Add --format, or use .xml, .md, .json or .txt")
        }
        _ => Form::Summary,
    };
    let rules = budget
        .as_deref()
        .map(|path| read(path).map_err(|error| error.about(path.display())))
        .transpose()?;
    let inputs = Inputs::open(&arguments.inputs, connection, &arguments.selection)?;
    let read_files = [connection.files(&inputs.uris), Vec::from_iter(budget.as_deref())].concat();
    let (destination, writer) = Destination::open(output, &read_files)?;
    let summary = inputs.summarize()?;
    summary.warnings.iter().for_each(|warning| say("warning", &warning.message));

    let (Some(rules), Some(path)) = (rules, budget) else {
        let Some(text) = drafted(&summary)? else { return Ok(INCONCLUSIVE) };
        return destination.write_whole(writer, &text).map(|()| 0);
    };
    let check = check(&summary, rules).map_err(|error| error.about(path.display()))?;
    let report = Report::of_check(&check);
    let text = match form {
        Form::Summary => report.text(),
        Form::Json => verdicts::json(&check),
        Form::Markdown => report.markdown(),
        Form::Junit => verdicts::junit(&check),
    };
    destination.write_whole(writer, &text)?;
    if output.is_some() {
        print(&report.text())?;
    }
    Ok(match check.verdict {
        Verdict::Pass => 0,
        Verdict::Fail => VIOLATED,
        Verdict::Inconclusive => INCONCLUSIVE,
    })
}

/// The text of a draft budget. `None`, after printing an error, if the capture is inconclusive.
fn drafted(summary: &Summary) -> Result<Option<String>> {
    if Code::NO_NAMES.is_among(&summary.warnings) {
        fail!("a site's number changes from build to build, so a budget needs names. Pass --elf");
    } else if summary.inconclusive {
        say(
            "error",
            "a draft needs a whole capture, and the warnings above leave this one in doubt",
        );
    }
    (!summary.inconclusive).then(|| draft(summary)).transpose()
}

fn read(path: &Path) -> Result<Vec<Rule>> {
    let (mut saved, mut text, mut container) = (Vec::new(), Vec::new(), Container::default());
    File::open(path)
        .and_then(|file| file.take(budget::MAX_BYTES + 1).read_to_end(&mut saved))
        .map_err(cannot_read)?;
    let too_long = || Error::new("it is longer than 1 MiB. Check that it is the budget");
    let mut take = |bytes: &[u8]| {
        text.extend_from_slice(bytes);
        if text.len().max(saved.len()) as u64 > budget::MAX_BYTES {
            Err(too_long())
        } else {
            Ok(())
        }
    };
    container.feed(&saved, &mut take)?;
    container.finish(&mut take)?;
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(&text);
    if has_errors {
        let line = text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER));
        fail!(
            "line {} is not UTF-8, as when an old editor saves `µ` in a legacy encoding. Save the file as UTF-8",
            line.unwrap_or(0) + 1
        );
    }
    budget::parse(&text)
}
