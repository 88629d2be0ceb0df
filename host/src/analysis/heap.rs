//! What each task allocates where, what of that is still live, and whether that grows.

use super::contract::Analysis;
use super::findings::Found;
use super::summary::{Heap, HeapUse, Run};
use crate::model::contexts::ContextId;
use crate::model::observer::{ClosedRun, Observer, View};
use crate::trace::catalog::{FrameId, NameId};
use crate::trace::event::{Event, Kind, Nanos};
use crate::trace::units::{counted, grouped};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A leak has left at least so many blocks.
const LEAST_LEAKED: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    Function(FrameId),
    Span(NameId),
    Unknown,
}

#[derive(Clone, Default)]
struct Tally {
    figures: HeapUse,
    most_blocks: u64,
    /// When it last had more live blocks than ever.
    grew_at: Nanos,
}

#[derive(Clone, Copy)]
struct Block {
    /// Its place in `tallies`.
    user: usize,
    size: u64,
    time: Nanos,
}

#[derive(Clone, Default)]
pub(super) struct HeapWatch {
    users: FxHashMap<(Option<ContextId>, Caller), usize>,
    tallies: Vec<Tally>,
    /// By device and address.
    live: FxHashMap<(u32, u64), Block>,
    live_bytes: u64,
    peak_bytes: u64,
}

impl HeapWatch {
    fn allocate(
        &mut self,
        user: (Option<ContextId>, Caller),
        place: (u32, u64),
        size: u64,
        time: Nanos,
    ) {
        // An address that comes again was freed, even if that was lost.
        self.free(place);
        let user = *self.users.entry(user).or_insert(self.tallies.len());
        self.tallies.resize_with(self.users.len(), Tally::default);
        let Tally { figures, most_blocks, grew_at } = &mut self.tallies[user];
        if place.1 == 0 {
            figures.failed += 1;
            return;
        }
        figures.allocations += 1;
        figures.bytes = figures.bytes.saturating_add(size);
        figures.live_blocks += 1;
        figures.live_bytes = figures.live_bytes.wrapping_add(size);
        if figures.live_blocks > *most_blocks {
            *most_blocks = figures.live_blocks;
            *grew_at = time;
        }
        self.live.insert(place, Block { user, size, time });
        self.live_bytes = self.live_bytes.wrapping_add(size);
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
    }

    fn free(&mut self, place: (u32, u64)) {
        let Some(Block { user, size, .. }) = self.live.remove(&place) else { return };
        let figures = &mut self.tallies[user].figures;
        figures.live_blocks -= 1;
        figures.live_bytes = figures.live_bytes.wrapping_sub(size);
        self.live_bytes = self.live_bytes.wrapping_sub(size);
    }

    /// For each user that leaks, when its oldest live block was allocated.
    fn leaks(&self, closed: &ClosedRun) -> Vec<Option<Nanos>> {
        let quarter_of = |time: Nanos| {
            (((time - closed.begin) as f64 * 4.0 / (closed.end - closed.begin).max(1) as f64)
                as usize)
                .min(3)
        };
        let mut ages = vec![([false; 4], Nanos::MAX); self.tallies.len()];
        for block in self.live.values() {
            let (quarters, oldest) = &mut ages[block.user];
            quarters[quarter_of(block.time)] = true;
            *oldest = block.time.min(*oldest);
        }
        let leak = |(tally, (quarters, oldest)): (&Tally, ([bool; 4], Nanos))| {
            let still_grows =
                quarter_of(tally.grew_at) == 3 && tally.figures.live_blocks * 2 > tally.most_blocks;
            (quarters == [true; 4] && still_grows && tally.figures.live_blocks >= LEAST_LEAKED)
                .then_some(oldest)
        };
        self.tallies.iter().zip(ages).map(leak).collect()
    }
}

impl Observer for HeapWatch {
    #[inline(always)]
    fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
        match event.kind {
            Kind::Allocate { address, size, caller } => {
                let span = context.and_then(|id| view.contexts[id].open_spans().last());
                let span =
                    span.map_or(Caller::Unknown, |span| Caller::Span(view.catalog[span.site].name));
                let place = (view.catalog[event.core].device, address);
                self.allocate(
                    (context, caller.map_or(span, Caller::Function)),
                    place,
                    size,
                    event.time,
                );
            }
            Kind::Free(address) => self.free((view.catalog[event.core].device, address)),
            _ => {}
        }
    }
}

impl Analysis for HeapWatch {
    fn finish(self, view @ View { catalog, .. }: &View, closed: &ClosedRun, run: &mut Run) {
        if self.tallies.is_empty() {
            return;
        }
        let (leaks, complete) = (self.leaks(closed), !closed.has_gap);
        let mut users: Vec<_> = self.users.into_iter().collect();
        users.sort_by_key(|&(_, place)| place);
        let mut by_name = BTreeMap::<_, HeapUse>::new();
        for ((context, caller), place) in users {
            let context =
                String::from(context.map(|id| view.contexts.name(id, catalog)).unwrap_or_default());
            let (caller, source) = match caller {
                Caller::Function(frame) => (
                    &catalog[catalog[frame].function],
                    catalog[frame].source.map(|own| catalog[own].to_owned()),
                ),
                Caller::Span(name) => (&catalog[name], None),
                Caller::Unknown => ("", None),
            };
            let own = HeapUse {
                context,
                caller: caller.into(),
                source,
                ..self.tallies[place].figures.clone()
            };
            // A free that was lost would look like a leak.
            if let Some(oldest) = leaks[place].filter(|_| complete) {
                Found::new("heap_leak", oldest, closed.end, leak_sentence(&own)).add_to(run);
            }
            let key = (own.context.clone(), own.caller.clone(), own.source.clone());
            by_name.entry(key).and_modify(|sum| absorb(sum, &own)).or_insert(own);
        }
        let mut users: Vec<_> = by_name.into_values().collect();
        users.sort_by_key(|user| Reverse((user.failed > 0, user.live_bytes, user.bytes)));
        run.heap = Some(Heap {
            peak_bytes: self.peak_bytes,
            live_bytes: self.live_bytes,
            complete,
            users,
        });
    }

    fn rows(&self) -> usize {
        self.tallies.len()
    }
}

fn absorb(sum: &mut HeapUse, own: &HeapUse) {
    sum.allocations += own.allocations;
    sum.failed += own.failed;
    sum.bytes = sum.bytes.saturating_add(own.bytes);
    sum.live_blocks += own.live_blocks;
    sum.live_bytes = sum.live_bytes.saturating_add(own.live_bytes);
}

fn leak_sentence(user: &HeapUse) -> String {
    let caller =
        if user.caller.is_empty() { String::new() } else { format!(" in {}", user.caller) };
    let source = user.source.as_ref().map_or(String::new(), |source| format!(" ({source})"));
    format!(
        "{} has left {} with {} bytes{caller}{source}, and their number still grows",
        user.context,
        counted(user.live_blocks, "block"),
        grouped(user.live_bytes)
    )
}
