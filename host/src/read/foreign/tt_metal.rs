//! Parses `profile_log_device.csv`, the log of tt-metal's device profiler. The file has several layouts, so columns
//! are found by name.

use super::gathered::{Gathered, Shape};
use super::import::{Import, Parser};
use crate::error::{Error, Result, fail};
use crate::read::{Fit, Reader, Settings};
use crate::trace::catalog::Catalog;
use crate::trace::units::parse_decimal;
use crate::trace::warning::Code;
use serde_json::{Map, Value};

const TIME: &str = "timecyclessincereset";
const MAX_LINE: usize = 1 << 16;
/// The header is among so many lines.
const HEADER_LINES: usize = 8;
/// Half the range of the device's 44-bit cycle counter. A zone that seems this long is not believed.
const TOO_MANY_CYCLES: u128 = 1 << 43;

#[derive(Default)]
struct TtMetal {
    users_hz: Option<u64>,
    /// The clock's rate in each log so far. One file may hold several logs, one after another.
    rates: Vec<u64>,
    /// The names of the columns, as `simplified` gives them, and the file's delimiter.
    columns: Option<(Vec<String>, u8)>,
    line: Vec<u8>,
    line_number: u64,
    follows_return: bool,
}

pub(in crate::read) fn fits(first: &[u8]) -> Fit {
    let lines = || first.split(is_line_end).filter(|line| !line.is_empty());
    let is_header = |line: &[u8]| line.len() < MAX_LINE && simplified(line).contains(TIME);
    if lines().take(HEADER_LINES).any(is_header) {
        Fit::Yes
    } else if first.len() < MAX_LINE && lines().count() <= HEADER_LINES {
        Fit::TooEarlyToSay
    } else {
        Fit::No
    }
}

pub(in crate::read) fn open(settings: Settings) -> Box<dyn Reader> {
    Box::new(Import::new(
        TtMetal { users_hz: settings.clock_hz, ..TtMetal::default() },
        settings.device,
    ))
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Only its letters and digits, in lower case.
fn simplified(text: &[u8]) -> String {
    let kept = text.iter().filter(|byte| byte.is_ascii_alphanumeric());
    kept.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}

impl Parser for TtMetal {
    fn feed(&mut self, bytes: &[u8], gathered: &mut Gathered, _: &mut Catalog) -> Result<()> {
        for byte in bytes {
            match (byte, std::mem::replace(&mut self.follows_return, *byte == b'\r')) {
                (b'\n', true) => {}
                _ if is_line_end(byte) => self.end_line(gathered)?,
                _ if self.line.len() == MAX_LINE => fail!(
                    "line {} is longer than 64 KiB. Check that it is a CSV",
                    self.line_number + 1
                ),
                _ => self.line.push(*byte),
            }
        }
        Ok(())
    }

    fn finish(&mut self, gathered: &mut Gathered, catalog: &mut Catalog) -> Result<()> {
        gathered.format = "tt-metal device log";
        // A last line with no line end counts only if it has every column.
        let is_whole = |(names, delimiter): &(Vec<String>, u8)| {
            cells(&self.line, *delimiter).len() >= names.len()
        };
        gathered.is_cut_short =
            !simplified(&self.line).is_empty() && !self.columns.as_ref().is_some_and(is_whole);
        if gathered.is_cut_short {
            catalog.warnings.add(Code::TRUNCATED, || {
                "the CSV ends inside a line. Let its writer finish".into()
            });
            return Ok(());
        }
        self.end_line(gathered)
    }
}

impl TtMetal {
    fn end_line(&mut self, gathered: &mut Gathered) -> Result<()> {
        let line = std::mem::take(&mut self.line);
        self.line_number += 1;
        let plain = simplified(&line);
        if plain.contains(TIME) {
            let count = |delimiter: &u8| line.iter().filter(|byte| *byte == delimiter).count();
            let delimiter = (*b"|\t;,").into_iter().max_by_key(count).unwrap_or(b',');
            let names =
                cells(&line, delimiter).iter().map(|name| simplified(name.as_bytes())).collect();
            self.columns = Some((names, delimiter));
        } else if plain.contains("chipfreqmhz") {
            self.rates.extend(rate(&String::from_utf8_lossy(&line)));
        } else if let Some((names, delimiter)) = self.columns.as_ref().filter(|_| !plain.is_empty())
        {
            let hz = match self.users_hz.or(self.rates.last().copied()) {
                None => fail!("it lacks the line with CHIP_FREQ[MHz]. Pass --clock-hz"),
                Some(0) => fail!("it says that the rate, CHIP_FREQ[MHz], is 0. Pass --clock-hz"),
                Some(hz) => hz,
            };
            add(names, &cells(&line, *delimiter), hz, self.rates.len(), gathered)
                .map_err(|error| error.about(format!("line {}", self.line_number)))?;
        }
        Ok(())
    }
}

fn rate(line: &str) -> Option<u64> {
    let line = line.to_lowercase();
    let (_, after) = line.split_once("mhz")?;
    let is_part = |letter: char| letter.is_ascii_digit() || letter == '.';
    let number = after.split(|letter| !is_part(letter)).find(|part| !part.is_empty())?;
    u64::try_from(parse_decimal(number, 6)?).ok()
}

fn cells(line: &[u8], delimiter: u8) -> Vec<String> {
    let mut csv = csv::ReaderBuilder::new();
    let mut csv =
        csv.delimiter(delimiter).has_headers(false).buffer_capacity(256).from_reader(line);
    let record = csv.byte_records().next().and_then(|record| record.ok()).unwrap_or_default();
    record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
}

/// Adds one row to `gathered`. `log` is the number, from 1, of the log in this file that the row belongs to.
fn add(
    names: &[String],
    cells: &[String],
    hz: u64,
    log: usize,
    gathered: &mut Gathered,
) -> Result<()> {
    let find = |wanted: &str| {
        names.iter().zip(cells).find(|(name, _)| *name == wanted).map(|(_, cell)| cell.as_str())
    };
    let need = |wanted: &str, title: &str| {
        find(wanted).ok_or_else(|| {
            Error::new(format!("it has no `{title}`. Pass the file as the profiler wrote it"))
        })
    };
    let written = need(TIME, "time[cycles since reset]")?;
    let time = written.strip_suffix(".0").unwrap_or(written).parse::<u64>().ok();
    let time = time
        .and_then(|cycles| i64::try_from(u128::from(cycles) * 1_000_000_000 / u128::from(hz)).ok());
    let Some(time) = time.filter(|&time| time < 1 << 62) else {
        fail!(
            "`{written}` is not a whole number of cycles. A spreadsheet rounds them: pass the file as the profiler wrote it"
        );
    };
    let kind = find("zonephase").map_or_else(|| need("type", "type"), Ok)?;
    let run = find("runhostid").and_then(|run| run.parse().ok()).unwrap_or(0);
    let too_long = (TOO_MANY_CYCLES * 1_000_000_000 / u128::from(hz)).min(1 << 62) as i64;
    let shape = match simplified(kind.as_bytes()).as_str() {
        "zonestart" | "begin" => Shape::Zone { is_begin: true, run, too_long },
        "zoneend" | "end" => Shape::Zone { is_begin: false, run, too_long },
        _ => Shape::Instant,
    };
    let name = Some(need("zonename", "zone name")?).filter(|name| !name.is_empty()).unwrap_or(kind);
    let (x, y, risc) = (
        need("corex", "core_x")?,
        need("corey", "core_y")?,
        need("riscprocessortype", "RISC processor type")?,
    );
    // Each log's counter has its own start, so their zones must not be paired.
    let later = if log > 1 { format!("log {log} ") } else { String::new() };
    let core = format!("{later}slot {} core {x},{y}", find("pcieslot").unwrap_or("0"));
    let labels = [("data", "data"), ("runhostid", "run_host_id"), ("metadata", "meta_data")];
    let arg = |(column, label): (&str, &str)| {
        let cell = find(column).filter(|cell| {
            !["", "0"].contains(cell) && !matches!(shape, Shape::Zone { is_begin: false, .. })
        })?;
        Some((label.to_owned(), cell.parse::<u64>().map_or(cell.into(), Value::from)))
    };
    let args = Value::Object(labels.into_iter().filter_map(arg).collect::<Map<_, _>>()).to_string();
    let thread = (core, risc.to_owned());
    gathered.titles.entry((thread.0.clone(), None)).or_default().name = Some(thread.0.clone());
    gathered.add(time, thread, (name.into(), risc.to_lowercase()), shape, args)
}
