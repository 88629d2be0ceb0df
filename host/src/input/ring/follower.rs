//! Replays a core's records, to know the time, the running task and the handler depth at each.
//!
//! A record holds only the low 16 bits of the time, and may hold only part of an id. So it can be understood only by
//! following all the records since the last checkpoint.

use tracecore_wire::{
    Body, Checkpoint, Context, Id, Ids, Operand, Record, STAMP_BITS, code, metadata, switch,
};

/// Yields each record in `bytes` with the bytes that follow it. Stops at the first malformed record.
pub(crate) fn records(mut bytes: &[u8]) -> impl Iterator<Item = (Record<'_>, &[u8])> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (record, rest) = Record::take(bytes)?;
            bytes = rest;
            Some((record, rest))
        },
    )
}

/// A counter that is read while it changes can seem to go back by so many ticks.
const SMALL_STEP: i64 = 256;

/// Whether the records of `page` are plausible: they begin with a checkpoint, and time does not go back by more than
/// `SMALL_STEP`. If `events` is given, every byte must parse too, and the page must hold exactly that many events.
pub(super) fn fit_together(page: &[u8], events: Option<u32>) -> bool {
    let (mut follower, mut latest, mut counted, mut left) = (None, 0, 0, page.len());
    for (record, rest) in records(page) {
        left = rest.len();
        if let Some(restarted) = Follower::at(&record) {
            latest = follower.insert(restarted).state.ticks;
            continue;
        }
        let Some(follower) = &mut follower else { return false };
        let body = follower.pass(record);
        if (follower.state.ticks.wrapping_sub(latest) as i64) < -SMALL_STEP {
            return false;
        }
        latest = follower.state.ticks;
        counted += u32::from(body.is_event());
    }
    events.is_none_or(|events| left == 0 && counted == events)
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Follower {
    pub(crate) state: Checkpoint,
    /// The low 16 bits of the time, from the latest record that has a time.
    pub(crate) stamp: u16,
    /// The ticks that `SLICES` records have added since `stamp`. They are applied together with the next stamp, which
    /// may be lower than this one. Applied at once, they would put the time too far ahead until then.
    skipped: i64,
    ids: Ids,
}

impl Follower {
    /// A follower that starts at `record`, if that is a checkpoint.
    #[inline(always)]
    pub(crate) fn at(record: &Record) -> Option<Self> {
        let Body::Checkpoint(state) = record.body else { return None };
        Some(Self { state, stamp: record.stamp, skipped: 0, ids: Ids::new(&state) })
    }

    /// Advances the time to `record`, which must not be a checkpoint. Returns its body, with any partial id expanded.
    #[inline(always)]
    pub(crate) fn pass<'a>(&mut self, record: Record<'a>) -> Body<'a> {
        let mut body = record.body;
        match &mut body {
            Body::System { code: code::SLICES, .. } => {
                self.skipped += i64::from(record.stamp as i16) << STAMP_BITS;
                return body;
            }
            // `ABANDONED` and untimed metadata come from the ring's reader, not from a writer. Their stamps mean
            // nothing.
            Body::System { code: code::ABANDONED, .. } => return body,
            Body::System { code: code::METADATA, detail, .. }
                if *detail & metadata::UNTIMED != 0 =>
            {
                *detail &= !metadata::UNTIMED;
                return body;
            }
            Body::System { code, operand: Operand::Id(id), .. } => {
                *id = Id::whole(self.ids.resolve(*code, *id));
            }
            _ => {}
        }
        let ticks =
            std::mem::take(&mut self.skipped) + i64::from(record.stamp) - i64::from(self.stamp);
        self.state.ticks = self.state.ticks.wrapping_add_signed(ticks);
        self.stamp = record.stamp;
        body
    }

    /// Notes what runs after a record that [`pass`](Self::pass) has returned.
    #[inline(always)]
    pub(crate) fn follow(&mut self, body: &Body) {
        let (code, detail, operand) = match *body {
            Body::Site { .. } | Body::Checkpoint(_) => return,
            Body::Handler { depth, .. } => return self.set_depth(u32::from(depth) + 1),
            Body::System { code, detail, operand } => (code, detail, operand),
        };
        match (code, operand) {
            (..code::EXIT | code::TASK_POLL, _) => self.set_depth(detail + 1),
            (code::EXIT, _) => self.set_depth(detail),
            (code::IDLE_BEGIN, _) => self.state.context |= Context::IDLE,
            (code::IDLE_END, _) => self.state.context &= !Context::IDLE,
            (code::TASK_SWITCH, Operand::Id(task)) => {
                self.state.task = task.bits;
                self.state.context &= !Context::IDLE;
                if detail == u32::from(switch::NOW) {
                    self.set_depth(0);
                }
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn set_depth(&mut self, depth: u32) {
        self.state.context = self.state.context & !Context::DEPTH | depth.min(Context::DEPTH);
    }
}
