//! Parses the header of a saved SystemView file: lines that begin with `;`, which give the version and where each
//! core's packets are.

use crate::error::{Result, fail};
use crate::read::temporary::cannot_spill;
use std::io::Read;
use std::ops::Range;
use tempfile::NamedTempFile;

const MAX_HEADER: u64 = 1 << 16;
const MAX_CORES: usize = 64;
const VERSIONS: Range<u32> = 2..5;

pub(super) struct Header {
    /// Where each core's packets are in the file.
    pub(super) streams: Vec<Range<u64>>,
    pub(super) is_espressif: bool,
    /// Whether the file has no header, and so is a dump of the recorder's buffer or a log of its RTT channel.
    pub(super) is_dump: bool,
}

impl Header {
    pub(super) fn read(file: &NamedTempFile) -> Result<Self> {
        let (mut first, size) =
            (Vec::new(), file.as_file().metadata().map_err(cannot_spill)?.len());
        file.reopen()
            .and_then(|file| file.take(MAX_HEADER).read_to_end(&mut first))
            .map_err(cannot_spill)?;
        let lines =
            first.split_inclusive(|&byte| byte == b'\n').take_while(|line| line.starts_with(b";"));
        let length: usize = lines.map(<[u8]>::len).sum();
        // A dump may begin with `;` by chance, so a header must also name SystemView.
        let is_dump = memchr::memmem::find(&first[..length], b"SEGGER SystemView").is_none();
        let length = if is_dump { 0 } else { length };
        let text = String::from_utf8_lossy(&first[..length]);
        let values = |key| text.lines().filter_map(move |line| line[1..].trim().strip_prefix(key));

        let version = values("Version").find_map(|line: &str| line.rsplit_once(" V"));
        if let Some((_, version)) = version
            && !version
                .split('.')
                .next()
                .and_then(|major| major.parse().ok())
                .is_some_and(|major| VERSIONS.contains(&major))
        {
            fail!(
                "it is of SystemView V{version}, and this tracehost reads versions 2 to 4. Update tracehost"
            );
        }
        let offset = |line: &str| {
            line.split_whitespace().nth(1)?.parse::<u64>().ok()?.checked_add(length as u64)
        };
        let mut starts: Vec<_> = values("Offset Core").filter_map(offset).collect();
        if starts.len() > MAX_CORES || !starts.is_sorted() {
            fail!(
                "its header lists more than {MAX_CORES} cores, or lists them out of order. Record it again"
            );
        } else if starts.last().is_some_and(|&last| last > size) {
            fail!("it is cut short: its last core's events are missing. Copy it again");
        } else if starts.is_empty() {
            starts.push(length as u64);
        }
        starts.push(size);
        let streams = starts.windows(2).map(|pair| pair[0]..pair[1]).collect();
        Ok(Self { streams, is_espressif: text.contains("Espressif"), is_dump })
    }
}
