//! What each task allocates where, what of that is still live, and whether that grows.

use super::contract::Analysis;
use super::findings::Found;
use super::summary::{Heap, HeapUse, Run};
use crate::model::contexts::ContextId;
use crate::model::rows::{EventRow, Rows};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{FrameId, NameId};
use crate::trace::class::Class;
use crate::trace::event::{Kind, Nanos, Topics};
use crate::trace::units::{counted, grouped};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A caller must have left at least this many live blocks to be reported as leaking.
const LEAST_LEAKED: u64 = 8;
/// A leak may begin late, so it is looked for in the whole window, and in its last half, quarter and eighth.
const LAST_PARTS: [Nanos; 4] = [1, 2, 4, 8];
/// A caller is not leaking if its count of live blocks has reached no new maximum for this many times the longest
/// earlier pause between two maximums.
const PAUSES_TO_SETTLE: Nanos = 3;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    Function(FrameId),
    Span(NameId),
    Unknown,
}

#[derive(Clone, Default)]
struct Tally {
    figures: HeapUse,
    /// The index of its caller in `growths`.
    caller: usize,
}

/// The live blocks of one caller, in whatever tasks it ran.
#[derive(Clone, Copy, Default)]
struct Growth {
    blocks: u64,
    most_blocks: u64,
    /// When `blocks` last reached a new maximum.
    grew_at: Nanos,
    /// The longest time from one new maximum to the next.
    longest_pause: Nanos,
}

/// The live blocks that one caller allocated in one of the `LAST_PARTS` of the window.
#[derive(Clone, Copy, Default)]
struct Leftovers {
    blocks: u64,
    bytes: u64,
    oldest: Option<Nanos>,
    /// For each quarter of that part: whether any of the blocks was allocated in it.
    quarters: [bool; 4],
}

#[derive(Clone, Copy)]
struct Block {
    /// The index in `tallies` of whoever allocated the block.
    user: usize,
    size: u64,
    time: Nanos,
}

#[derive(Clone, Default)]
pub(super) struct HeapWatch {
    users: FxHashMap<(Option<ContextId>, Caller), usize>,
    tallies: Vec<Tally>,
    /// Each caller's index in `growths`. The key has a context only if the caller is unknown, so that the unknown
    /// callers of different tasks are not taken for one.
    callers: FxHashMap<(Option<ContextId>, Caller), usize>,
    growths: Vec<Growth>,
    /// When an allocation first failed and when one last did.
    failures: Option<[Nanos; 2]>,
    /// By device and address.
    live: FxHashMap<(u32, u64), Block>,
    live_bytes: u64,
    peak_bytes: u64,
}

impl HeapWatch {
    fn follow(&mut self, view: &View, rows: &Rows, row: EventRow) {
        let device = view.catalog[row.event.core].device;
        match row.event.kind {
            Kind::Allocate { address, size, caller } => {
                let span = rows.open_spans(row.seen.setting).last();
                let span =
                    span.map_or(Caller::Unknown, |span| Caller::Span(view.catalog[span.site].name));
                self.allocate(
                    (row.seen.context, caller.map_or(span, Caller::Function)),
                    (device, address),
                    size,
                    row.event.time,
                );
            }
            Kind::Free(address) => self.free((device, address)),
            _ => {}
        }
    }

    /// Follows an event from before the window. A block allocated then counts as live, but not among the allocations.
    fn follow_before_window(&mut self, view: &View, rows: &Rows, row: EventRow) {
        if !matches!(row.event.kind, Kind::Allocate { address: 1.., .. } | Kind::Free(_)) {
            return;
        }
        self.follow(view, rows, row);
        if let Kind::Allocate { address, .. } = row.event.kind {
            let user = self.live[&(view.catalog[row.event.core].device, address)].user;
            self.tallies[user].figures.allocations = 0;
            self.tallies[user].figures.bytes = 0;
        }
        self.peak_bytes = self.live_bytes;
    }

    fn allocate(
        &mut self,
        user: (Option<ContextId>, Caller),
        place: (u32, u64),
        size: u64,
        time: Nanos,
    ) {
        // If this address is still live, its block must have been freed, and that event was lost.
        self.free(place);
        let caller = if user.1 == Caller::Unknown { user } else { (None, user.1) };
        let caller = *self.callers.entry(caller).or_insert(self.growths.len());
        self.growths.resize_with(self.callers.len(), Growth::default);
        let user = *self.users.entry(user).or_insert(self.tallies.len());
        self.tallies.resize_with(self.users.len(), Tally::default);
        self.tallies[user].caller = caller;
        let figures = &mut self.tallies[user].figures;
        if place.1 == 0 {
            // Address 0 is a failure, whatever the size. FreeRTOS reports a size of 0 for an allocation that failed.
            figures.failed += 1;
            self.failures.get_or_insert([time; 2])[1] = time;
            return;
        }
        figures.allocations += 1;
        figures.bytes = figures.bytes.saturating_add(size);
        figures.live_blocks += 1;
        figures.live_bytes = figures.live_bytes.wrapping_add(size);
        let growth = &mut self.growths[caller];
        growth.blocks += 1;
        if growth.blocks > growth.most_blocks {
            if growth.most_blocks > 0 {
                growth.longest_pause = growth.longest_pause.max(time - growth.grew_at);
            }
            growth.most_blocks = growth.blocks;
            growth.grew_at = time;
        }
        self.live.insert(place, Block { user, size, time });
        self.live_bytes = self.live_bytes.wrapping_add(size);
        self.peak_bytes = self.peak_bytes.max(self.live_bytes);
    }

    fn free(&mut self, place: (u32, u64)) {
        let Some(Block { user, size, .. }) = self.live.remove(&place) else { return };
        let Tally { figures, caller } = &mut self.tallies[user];
        self.growths[*caller].blocks -= 1;
        figures.live_blocks -= 1;
        figures.live_bytes = figures.live_bytes.wrapping_sub(size);
        self.live_bytes = self.live_bytes.wrapping_sub(size);
    }

    /// For each caller in `growths`: the blocks that it has leaked, or `None`. A caller leaks if it has left blocks
    /// from all four quarters of one of the `LAST_PARTS`, and their number is still growing.
    fn leaks(&self, closed: &ClosedRun) -> Vec<Option<Leftovers>> {
        let mut leaks = vec![None; self.growths.len()];
        for part in LAST_PARTS {
            let length = ((closed.end - closed.begin) / part).max(1);
            let begin = closed.end - length;
            let quarter_of =
                |time: Nanos| (((time - begin) as f64 * 4.0 / length as f64) as usize).min(3);
            let mut all = vec![Leftovers::default(); self.growths.len()];
            for block in self.live.values().filter(|block| block.time >= begin) {
                let own = &mut all[self.tallies[block.user].caller];
                own.blocks += 1;
                own.bytes = own.bytes.saturating_add(block.size);
                own.oldest = Some(own.oldest.map_or(block.time, |oldest| oldest.min(block.time)));
                own.quarters[quarter_of(block.time)] = true;
            }
            for ((leak, own), growth) in leaks.iter_mut().zip(all).zip(&self.growths) {
                let still_grows = quarter_of(growth.grew_at) == 3
                    && closed.end - growth.grew_at
                        <= growth.longest_pause.saturating_mul(PAUSES_TO_SETTLE)
                    && growth.blocks * 2 > growth.most_blocks;
                if own.quarters == [true; 4] && own.blocks >= LEAST_LEAKED && still_grows {
                    leak.get_or_insert(own);
                }
            }
        }
        leaks
    }
}

impl Analysis for HeapWatch {
    fn take(&mut self, view: &View, rows: &Rows) {
        rows.early_events().for_each(|row| self.follow_before_window(view, rows, row));
        rows.events_of(Topics::MEMORY).for_each(|row| self.follow(view, rows, row));
    }

    fn finish(
        self: Box<Self>,
        view @ View { catalog, .. }: &View,
        closed: &ClosedRun,
        run: &mut Run,
    ) {
        if self.tallies.is_empty() {
            return;
        }
        let was_off = closed.facts.is_sampled || closed.facts.classes_off.has(Class::Heap);
        let (leaks, complete) = (self.leaks(closed), closed.has_whole_past && !was_off);
        let mut leakers = vec![Vec::new(); leaks.len()];
        let mut users: Vec<_> = self.users.into_iter().collect();
        users.sort_by_key(|&(_, place)| place);
        let mut by_name = BTreeMap::<_, HeapUse>::new();
        for ((context, caller), place) in users {
            let context =
                String::from(context.map(|id| view.contexts.name(id, catalog)).unwrap_or_default());
            let (caller, source) = match caller {
                Caller::Function(frame) => (
                    catalog.function_name(frame),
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
            let caller = self.tallies[place].caller;
            if leaks[caller].is_some() && own.live_blocks > 0 {
                leakers[caller].push(own.clone());
            }
            let key = (own.context.clone(), own.caller.clone(), own.source.clone());
            by_name.entry(key).and_modify(|sum| absorb(sum, &own)).or_insert(own);
        }
        // A lost free would look like a leak, so none is reported if the window has a gap. A gap before the window
        // does no harm, since only blocks allocated inside the window count.
        for (leak, leakers) in leaks.iter().zip(&leakers).filter(|_| !closed.has_gap && !was_off) {
            leak.and_then(|leak| describe_leak(leak, leakers, closed.end))
                .into_iter()
                .for_each(|found| found.add_to(run));
        }
        let mut users: Vec<_> = by_name.into_values().collect();
        if let Some(times) = self.failures {
            describe_failures(&users, times, self.peak_bytes).add_to(run);
        }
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

fn place_of(user: &HeapUse) -> String {
    let caller =
        if user.caller.is_empty() { String::new() } else { format!(" in {}", user.caller) };
    let source = user.source.as_ref().map_or(String::new(), |source| format!(" ({source})"));
    caller + &source
}

/// `leakers` are the contexts in which one caller has live blocks.
fn describe_leak(leak: Leftovers, leakers: &[HeapUse], end: Nanos) -> Option<Found> {
    let worst = leakers.iter().max_by_key(|own| own.live_blocks)?;
    let who = match leakers.len() as u64 - 1 {
        0 => format!("{} has", worst.context),
        others => format!("{} and {} have", worst.context, counted(others, "other task")),
    };
    let details = format!(
        "{who} left {} with {} bytes{}, and their number still grows",
        counted(leak.blocks, "block"),
        grouped(leak.bytes),
        place_of(worst),
    );
    let found = Found::new("heap_leak", &worst.context, [leak.oldest?, end], details);
    Some(found.harmless_if("it is a cache or a pool that is still filling"))
}

fn describe_failures(users: &[HeapUse], times: [Nanos; 2], peak_bytes: u64) -> Found {
    let worst = users.iter().max_by_key(|own| own.failed).cloned().unwrap_or_default();
    let details = format!(
        "{} failed, {} of them by {}{}; at most {} bytes were in use",
        counted(users.iter().map(|own| own.failed).sum(), "allocation"),
        grouped(worst.failed),
        worst.context,
        place_of(&worst),
        grouped(peak_bytes),
    );
    Found::new("out_of_memory", worst.context, times, details)
}
