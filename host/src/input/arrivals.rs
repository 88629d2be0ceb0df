//! The file `<capture>.times`, which says when a capture's lines arrived, and when the host stopped listening.
//!
//! Each CSV row describes the next part of the capture: its length, its CRC-32, and when its last byte arrived, in
//! microseconds. The CRC keeps stale rows from being applied to a new capture of the same name. If the user stopped
//! the capture, the last row has a length of 0 and the time of the stop.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

const HEADING: &str = "bytes,crc32,arrival_us";
const MAX_STRETCH: u64 = 1 << 20;
/// A newline after more than this many bytes of text is taken for a real line. Binary frames seldom hold such a run.
const SOUND_LINE: usize = 12;

pub(crate) fn path_beside(capture: &Path) -> PathBuf {
    let mut path = capture.as_os_str().to_owned();
    path.push(".times");
    path.into()
}

/// Writes the times file. It creates the file only once the capture has a line of text, or is stopped by the user.
pub(crate) struct Writer {
    path: PathBuf,
    file: Option<File>,
    /// Rows that have not been written yet, because the file may not exist.
    rows: String,
    /// How many bytes have arrived since the last row. `check` is their CRC.
    length: u64,
    check: crc32fast::Hasher,
    text_so_far: usize,
    latest_arrival: Option<Duration>,
}

impl Writer {
    pub(crate) fn beside(capture: &Path) -> Self {
        let (path, rows) = (path_beside(capture), format!("{HEADING}\n"));
        Self {
            path,
            file: None,
            rows,
            length: 0,
            check: crc32fast::Hasher::new(),
            text_so_far: 0,
            latest_arrival: None,
        }
    }

    pub(crate) fn note(&mut self, bytes: &[u8], arrival: Duration) -> io::Result<()> {
        let (mut has_line, mut has_sound_line) = (false, false);
        for &byte in bytes {
            let is_text = byte.is_ascii_graphic() || byte.is_ascii_whitespace() || byte == 0x1B;
            self.text_so_far = if is_text { self.text_so_far + 1 } else { 0 };
            has_line |= matches!(byte, b'\r' | b'\n') && self.text_so_far > 2;
            has_sound_line |= byte == b'\n' && self.text_so_far > SOUND_LINE;
        }
        self.length += bytes.len() as u64;
        self.check.update(bytes);
        let is_first = self.latest_arrival.replace(arrival).is_none();
        let is_due = is_first || has_sound_line || (has_line && self.file.is_some());
        if is_due || self.length > MAX_STRETCH / 2 {
            self.end_row(arrival);
        }
        if has_sound_line || self.file.is_some() { self.write_rows() } else { Ok(()) }
    }

    /// The user has stopped the capture at `time`.
    pub(crate) fn finish(&mut self, time: Duration) -> io::Result<()> {
        if let Some(latest) = self.latest_arrival.filter(|_| self.length > 0) {
            self.end_row(latest);
        }
        self.end_row(time);
        self.write_rows()
    }

    fn end_row(&mut self, arrival: Duration) {
        let (length, check) = (std::mem::take(&mut self.length), std::mem::take(&mut self.check));
        self.rows += &format!("{length},{},{}\n", check.finalize(), arrival.as_micros());
    }

    fn write_rows(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| File::create(&self.path), Ok)?;
        self.file.insert(file).write_all(std::mem::take(&mut self.rows).as_bytes())
    }
}

pub(super) struct Reader(io::Lines<BufReader<File>>);

impl Reader {
    pub(super) fn beside(capture: &Path) -> Option<Self> {
        let mut rows = BufReader::new(File::open(path_beside(capture)).ok()?).lines();
        (rows.next()?.ok()? == HEADING).then_some(Self(rows))
    }

    /// Reads the part of the capture that the next row describes into `bytes`, which must be empty, and returns when
    /// it arrived. Returns `None` past the last row, and if the CRC shows that the rows belong to another capture.
    /// Even then, `bytes` may have received data that the caller must use.
    pub(super) fn read(
        &mut self,
        capture: &File,
        bytes: &mut Vec<u8>,
    ) -> io::Result<Option<Duration>> {
        let row = self.0.next().and_then(Result::ok).unwrap_or_default();
        let numbers: Vec<u64> = row.split(',').map_while(|number| number.parse().ok()).collect();
        let [length, check, micros] = numbers[..] else { return Ok(None) };
        capture.take(length.min(MAX_STRETCH)).read_to_end(bytes)?;
        Ok((u64::from(crc32fast::hash(bytes)) == check).then(|| Duration::from_micros(micros)))
    }
}
