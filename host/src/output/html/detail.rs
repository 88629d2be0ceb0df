//! Stores the timeline's slices for the report, as JSON text in chunks that follow each other in time.
//!
//! When the text outgrows `BUDGET`, the oldest chunks are dropped. The first chunk and the latest ones stay, and so do
//! the *pinned* chunks: those around a `Moment`, such as a fault or one of the longest instances of a span.
//!
//! What must stay true: a chunk's `from` equals the `to` of the chunk before it, unless chunks between them were
//! dropped. That difference is the only way for the page to know where slices are missing.

use crate::output::timeline::Moment;
use crate::trace::event::Nanos;
use rustc_hash::FxHashMap;
use serde_json::Value;
use std::cmp::Reverse;
use std::fmt::Write;

const BUDGET: usize = 7 << 20;
const CHUNK_BYTES: usize = 16 << 10;
/// The most that pinned chunks may take. The rest of the budget is for the latest chunks. An instance is known to be
/// among the longest only when it ends, and its chunks must still be there to be pinned then.
const PINNED_BYTES: usize = BUDGET / 5 * 3;
/// How many of the longest moments of each kind are pinned. The analysis explains this many instances of a subject, and
/// the page has a button that goes to each.
const KEPT_OF_A_KIND: usize = 3;
/// A long moment pins only its last chunks, up to this many, so that it cannot take all of `PINNED_BYTES`.
const CHUNKS_FOR_A_MOMENT: usize = 24;

/// Slices that were added one after another. `to` is the latest end of any slice up to and including this chunk's.
#[derive(Default)]
struct Chunk {
    from: Nanos,
    to: Nanos,
    /// The slices that begin at or after `from`, each as the text `[track, label, begin - from, length, more?],`.
    slices: String,
    /// The slices that begin before `from`, each with its beginning and its text, in which the beginning is absolute.
    /// They reach back into earlier chunks, so `thin` hands them on to an earlier chunk when it drops this chunk.
    crossing: Vec<(Nanos, String)>,
    bytes: usize,
}

#[derive(Default)]
pub(super) struct Detail {
    chunks: Vec<Chunk>,
    bytes: usize,
    /// For each kind of moment and each run, the beginnings and ends of the longest moments, the longest first. Of
    /// equally long moments, such as instants, the first to be noted stay.
    moments: FxHashMap<(Moment, usize), Vec<(Nanos, Nanos)>>,
    /// How many slices were ever added, including those that have since been dropped.
    pub(super) count: u64,
}

impl Detail {
    /// Records a moment, if it is among the longest of its kind, so that the chunks around it are pinned.
    pub(super) fn note(&mut self, key: (Moment, usize), begin: Nanos, end: Nanos) {
        let longest = self.moments.entry(key).or_default();
        let rank = longest.partition_point(|other| other.1 - other.0 >= end - begin);
        if rank < KEPT_OF_A_KIND {
            longest.truncate(KEPT_OF_A_KIND - 1);
            longest.insert(rank, (begin, end));
        }
    }

    pub(super) fn add(
        &mut self,
        track: u32,
        label: usize,
        begin: Nanos,
        end: Nanos,
        more: Option<Value>,
    ) {
        if self.chunks.last().is_none_or(|chunk| chunk.bytes >= CHUNK_BYTES) {
            if self.bytes > BUDGET {
                self.thin();
            }
            let from = self.chunks.last().map_or(0, |chunk| chunk.to);
            self.chunks.push(Chunk { from, to: from, ..Chunk::default() });
        }
        let Some(chunk) = self.chunks.last_mut() else { return };
        let (mut own, is_crossing) = (String::new(), begin < chunk.from);
        let (text, origin) =
            if is_crossing { (&mut own, 0) } else { (&mut chunk.slices, chunk.from) };
        let before = text.len();
        let _ = write!(text, "[{track},{label},{},{}", begin - origin, end - begin);
        let _ = more
            .map_or(Ok(()), |more| write!(text, ",{}", more.to_string().replace('<', "\\u003c")));
        text.push_str("],");
        let length = text.len() - before;
        if is_crossing {
            chunk.crossing.push((begin, own));
        }
        chunk.to = chunk.to.max(end);
        chunk.bytes += length;
        self.bytes += length;
        self.count += 1;
    }

    /// The chunks that were kept, as a JSON array of `Chunk` in `page/types.d.ts`.
    pub(super) fn finish(&self) -> String {
        let write = |Chunk { from, to, slices, crossing, .. }: &Chunk| {
            let crossing: String = crossing.iter().map(|(_, slice)| slice.as_str()).collect();
            let [slices, crossing] = [slices, &crossing].map(|list| list.trim_end_matches(','));
            format!(
                "{{\"from\":{from},\"to\":{to},\"slices\":[{slices}],\"crossing\":[{crossing}]}}"
            )
        };
        format!("[{}]", self.chunks.iter().map(write).collect::<Vec<_>>().join(",\n"))
    }

    /// Drops the oldest chunks that no moment needs, until a tenth of the budget is free.
    fn thin(&mut self) {
        let (pinned, last) = (self.pinned(), self.chunks.len() - 1);
        let mut kept: Vec<Chunk> = Vec::new();
        for (index, chunk) in std::mem::take(&mut self.chunks).into_iter().enumerate() {
            let is_spared = pinned[index] || index == last || self.bytes <= BUDGET / 10 * 9;
            let Some(before) = kept.last_mut().filter(|_| !is_spared) else {
                kept.push(chunk);
                continue;
            };
            self.bytes -= chunk.bytes;
            // A long slice is stored where it ends. If it reaches back into the last kept chunk, it moves there.
            // Otherwise that chunk would be shown without the spans that enclose it.
            for (begin, slice) in chunk.crossing {
                if begin < before.to && before.bytes < 4 * CHUNK_BYTES {
                    before.bytes += slice.len();
                    self.bytes += slice.len();
                    before.crossing.push((begin, slice));
                }
            }
        }
        self.chunks = kept;
    }

    /// For each chunk, whether a moment needs it. Moments are served in order until `PINNED_BYTES` is used up: faults
    /// and triggers first, then the longest moment of every kind, then the second longest, and so on.
    fn pinned(&self) -> Vec<bool> {
        let ranked = self.moments.iter().flat_map(|(key, longest)| {
            (0..).zip(longest).map(move |(rank, own)| ((rank, key), own))
        });
        let mut moments: Vec<_> = ranked.collect();
        moments.sort_unstable_by_key(|&((rank, key), (begin, end)): &((usize, _), _)| {
            (key.0 > Moment::Trigger, rank, Reverse(end - begin), key)
        });
        let (mut pinned, mut bytes) = (vec![false; self.chunks.len()], 0);
        for (_, &(begin, end)) in moments {
            // Pin the chunks that the moment overlaps, and one more on each side to show what surrounds it. A neighbour
            // is skipped if dropped chunks lie between it and the moment.
            let inside = self.chunks.partition_point(|chunk| chunk.to < begin)
                ..self.chunks.partition_point(|chunk| chunk.from <= end);
            let adjoins = |index: usize| {
                self.chunks.get(index + 1).is_some_and(|next| next.from == self.chunks[index].to)
            };
            let first = inside
                .start
                .checked_sub(1)
                .filter(|&before| adjoins(before))
                .unwrap_or(inside.start);
            let after = inside.end + usize::from(inside.end > 0 && adjoins(inside.end - 1));
            for index in (first..after).rev().take(CHUNKS_FOR_A_MOMENT) {
                if bytes < PINNED_BYTES && !std::mem::replace(&mut pinned[index], true) {
                    bytes += self.chunks[index].bytes;
                }
            }
        }
        pinned
    }
}
