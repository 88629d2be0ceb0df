//! A stable external merge sort. Whenever the items in memory exceed `MAX_HELD` bytes, they are sorted and appended
//! to one temporary file, as a *stretch*. The stretches are merged as the items are read back.

use crate::error::Result;
use crate::read::temporary::cannot_spill;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Cursor, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::rc::Rc;

const MAX_HELD: usize = 16 << 20;

type Key = (i64, i64);

#[derive(Default)]
pub(super) struct Sorter {
    held: Vec<(Key, Range<u32>)>,
    bytes: Vec<u8>,
    file: Option<File>,
    /// Where each spilled stretch is in the file.
    stretches: Vec<Range<u64>>,
}

impl Sorter {
    pub(super) fn is_empty(&self) -> bool {
        self.held.is_empty() && self.stretches.is_empty()
    }

    pub(super) fn push(&mut self, key: Key, item: &impl Serialize) -> Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes =
            postcard::to_extend(item, std::mem::take(&mut self.bytes)).map_err(cannot_spill)?;
        self.held.push((key, start..self.bytes.len() as u32));
        if self.bytes.len() + size_of_val(&self.held[..]) > MAX_HELD {
            self.spill().map_err(cannot_spill)?;
        }
        Ok(())
    }

    pub(super) fn into_sorted(mut self) -> Result<Sorted> {
        let mut last = Vec::new();
        self.write_held(&mut last).map_err(cannot_spill)?;
        let mut stretches: Vec<Box<dyn Read>> = Vec::new();
        if let Some(file) = self.file.map(Rc::new) {
            let open = |range| Box::new(BufReader::new(Part { file: file.clone(), range })) as _;
            stretches.extend(self.stretches.into_iter().map(open));
        }
        stretches.push(Box::new(Cursor::new(last)));
        let mut sorted = Sorted { stretches, fronts: BinaryHeap::new() };
        (0..sorted.stretches.len())
            .try_for_each(|index| sorted.refill(index))
            .map_err(cannot_spill)?;
        Ok(sorted)
    }

    fn spill(&mut self) -> io::Result<()> {
        let mut file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let start = file.stream_position()?;
        self.write_held(BufWriter::new(&file))?;
        self.stretches.push(start..file.stream_position()?);
        self.file = Some(file);
        Ok(())
    }

    fn write_held(&mut self, mut writer: impl Write) -> io::Result<()> {
        self.held.sort_unstable_by_key(|(key, range)| (*key, range.start));
        for ((first, second), range) in self.held.drain(..) {
            writer.write_all(bytemuck::bytes_of(&[first, second, range.len() as i64]))?;
            writer.write_all(&self.bytes[range.start as usize..range.end as usize])?;
        }
        self.bytes.clear();
        writer.flush()
    }
}

pub(super) struct Sorted {
    stretches: Vec<Box<dyn Read>>,
    /// For each stretch with items left: the key of its next item, the stretch's index, and that item's length in
    /// bytes. The index breaks ties, which keeps the sort stable.
    fronts: BinaryHeap<Reverse<(Key, usize, usize)>>,
}

impl Sorted {
    pub(super) fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(Reverse((_, index, length))) = self.fronts.pop() else { return Ok(None) };
        let mut bytes = vec![0; length];
        self.stretches[index]
            .read_exact(&mut bytes)
            .and_then(|()| self.refill(index))
            .map_err(cannot_spill)?;
        postcard::from_bytes(&bytes).map(Some).map_err(cannot_spill)
    }

    fn refill(&mut self, index: usize) -> io::Result<()> {
        let mut head = [0i64; 3];
        match self.stretches[index].read_exact(bytemuck::bytes_of_mut(&mut head)) {
            Ok(()) => self.fronts.push(Reverse(((head[0], head[1]), index, head[2] as usize))),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {}
            Err(cause) => return Err(cause),
        }
        Ok(())
    }
}

/// One stretch of the shared file.
struct Part {
    file: Rc<File>,
    range: Range<u64>,
}

impl Read for Part {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.file).seek(SeekFrom::Start(self.range.start))?;
        let count = (&*self.file).take(self.range.end - self.range.start).read(buffer)?;
        self.range.start += count as u64;
        Ok(count)
    }
}
