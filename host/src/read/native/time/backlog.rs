//! A queue for each core's events while they wait to be merged with the other cores'. Beyond `MAX_IN_MEMORY` events
//! in all, the queues spill to a temporary file.

use crate::error::Result;
use crate::read::temporary::cannot_spill;
use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::{Event, Nanos};
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

const MAX_IN_MEMORY: usize = 200_000;
/// So many events are written and read together.
const CHUNK: usize = 256;

/// One core's events, from the oldest: `head`, the `chunks` in the file, and `tail`. If `head` is empty, so is the
/// rest, which lets `first_time` look at `head` alone.
#[derive(Default)]
struct Queue {
    head: VecDeque<Event>,
    chunks: VecDeque<Range<u64>>,
    tail: Vec<Event>,
}

#[derive(Default)]
pub(super) struct Backlog {
    queues: Vec<Queue>,
    pub(super) length: usize,
    file: ChunkFile,
}

impl Backlog {
    #[inline(always)]
    pub(super) fn first_time(&self, core: CoreId) -> Option<Nanos> {
        Some(self.queues.get(core.0 as usize)?.head.front()?.time)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, event: Event) -> Result<()> {
        let queue = entry(&mut self.queues, event.core.0);
        self.length += 1;
        let has_room = self.length <= MAX_IN_MEMORY || queue.head.len() < CHUNK;
        if has_room && queue.tail.is_empty() && queue.chunks.is_empty() {
            queue.head.push_back(event);
            return Ok(());
        }
        queue.tail.push(event);
        if queue.tail.len() == CHUNK {
            queue.chunks.push_back(self.file.write(&queue.tail).map_err(cannot_spill)?);
            queue.tail.clear();
        }
        Ok(())
    }

    /// Moves the core's first event to `merged`.
    #[inline(always)]
    pub(super) fn pop(&mut self, core: CoreId, merged: &mut Vec<Event>) -> Result<()> {
        let queue = &mut self.queues[core.0 as usize];
        merged.extend(queue.head.pop_front());
        self.length -= 1;
        if queue.head.is_empty() {
            // Free the spare capacity. Otherwise every core whose queue was once long would keep that much memory.
            queue.head.shrink_to(4 * CHUNK);
            match queue.chunks.pop_front() {
                Some(chunk) => queue.head.extend(self.file.read(chunk).map_err(cannot_spill)?),
                None => queue.head.extend(queue.tail.drain(..)),
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct ChunkFile {
    file: Option<File>,
    end: u64,
    unread: usize,
}

impl ChunkFile {
    fn at(&mut self, position: u64) -> io::Result<&mut File> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let file = self.file.insert(file);
        file.seek(SeekFrom::Start(position))?;
        Ok(file)
    }

    fn write(&mut self, events: &[Event]) -> io::Result<Range<u64>> {
        let bytes = postcard::to_allocvec(events).map_err(io::Error::other)?;
        let start = if self.unread == 0 { 0 } else { self.end };
        self.at(start)?.write_all(&bytes)?;
        self.end = start + bytes.len() as u64;
        self.unread += 1;
        Ok(start..self.end)
    }

    fn read(&mut self, chunk: Range<u64>) -> io::Result<Vec<Event>> {
        let mut bytes = vec![0; (chunk.end - chunk.start) as usize];
        self.at(chunk.start)?.read_exact(&mut bytes)?;
        self.unread -= 1;
        postcard::from_bytes(&bytes).map_err(io::Error::other)
    }
}
