//! Records when each core's events were missing, so that a measurement can ask whether a gap may have spoiled it.
//!
//! There are two kinds of gap. In a *loss*, such as an overflow, any task that no other core was running may have run
//! unseen. In a deliberate pause, as by a recording schedule, that is assumed of other cores' tasks only once some
//! task has been seen to move between cores. Pauses are long, so assuming it always would discard too much.

use crate::trace::catalog::{CoreId, entry};
use crate::trace::event::Nanos;

/// The end time that stands for a gap which has not ended yet.
const OPEN: Option<Nanos> = Some(Nanos::MAX);

#[derive(Clone)]
pub(super) struct OpenGap {
    pub(super) core: CoreId,
    pub(super) is_loss: bool,
    /// Set if this gap is only the end of the core's capture. It holds the time of that end, and the core's previous
    /// entry in `by_core`, which `forget_ends` restores.
    end: Option<(Nanos, Option<Nanos>)>,
}

/// Each time here is the end of the latest gap: on each core (`by_core`), on any core (`any`), and among losses
/// (`loss`).
#[derive(Clone, Default)]
pub(crate) struct Gaps {
    pub(super) open: Vec<OpenGap>,
    by_core: Vec<Option<Nanos>>,
    any: Option<Nanos>,
    loss: Option<Nanos>,
    /// Whether a task has been seen on two cores.
    pub(crate) do_tasks_move: bool,
    /// It is set at each change, so that the model can end its batch of rows there.
    pub(super) has_changed: bool,
}

impl Gaps {
    pub(super) fn note_task_moved(&mut self) {
        self.has_changed |= !std::mem::replace(&mut self.do_tasks_move, true);
    }

    pub(super) fn open(&mut self, core: CoreId, is_loss: bool) {
        self.has_changed = true;
        *entry(&mut self.by_core, core.0) = OPEN;
        match self.open.iter_mut().find(|gap| gap.core == core) {
            Some(gap) => gap.is_loss |= is_loss,
            None => self.open.push(OpenGap { core, is_loss, end: None }),
        }
    }

    /// As `open`, where the core's capture ends.
    pub(super) fn open_at_end(&mut self, core: CoreId, is_loss: bool, time: Nanos) {
        let earlier = *entry(&mut self.by_core, core.0);
        self.open(core, is_loss);
        if let Some(gap) = self.open.last_mut().filter(|_| earlier != OPEN) {
            gap.end = Some((time, earlier));
        }
    }

    /// Removes the gaps that only mark the end of a core's capture. Left open, they would cast doubt on everything
    /// before them. Returns the time of the earliest that is a loss, and so may hide other cores' tasks.
    pub(super) fn forget_ends(&mut self) -> Option<Nanos> {
        let mut first = None;
        for gap in self.open.extract_if(.., |gap| gap.end.is_some()) {
            let Some((time, earlier)) = gap.end else { continue };
            self.by_core[gap.core.0 as usize] = earlier;
            if gap.is_loss {
                first = Some(first.map_or(time, |first: Nanos| first.min(time)));
            }
        }
        first
    }

    /// Each core whose capture has ended, and when it did.
    pub(super) fn ends(&self) -> impl Iterator<Item = (CoreId, Nanos)> {
        self.open.iter().filter_map(|gap| Some((gap.core, gap.end?.0)))
    }

    pub(super) fn close(&mut self, core: CoreId, time: Nanos) {
        let Some(position) = self.open.iter().position(|gap| gap.core == core) else { return };
        self.has_changed = true;
        if self.open.swap_remove(position).is_loss {
            self.loss = self.loss.max(Some(time));
        }
        self.any = self.any.max(Some(time));
        self.by_core[core.0 as usize] = Some(time);
    }

    pub(super) fn is_any_open_in_mid_run(&self) -> bool {
        self.open.iter().any(|gap| gap.end.is_none())
    }

    /// As `is_anywhere_since`, but the end of a core's capture does not count.
    pub(super) fn is_in_mid_run_since(&self, time: Nanos) -> bool {
        self.any > Some(time) || self.is_any_open_in_mid_run()
    }

    pub(super) fn has_had_any(&self) -> bool {
        self.any.is_some() || !self.open.is_empty()
    }

    /// Whether events of `core` are missing after `time`.
    #[inline]
    pub(crate) fn is_on_core_since(&self, core: CoreId, time: Nanos) -> bool {
        self.by_core.get(core.0 as usize).is_some_and(|end| *end > Some(time))
    }

    /// Whether any core has lost events after `time`, before the end of its capture.
    pub(crate) fn has_loss_since(&self, time: Nanos) -> bool {
        self.loss > Some(time) || self.open.iter().any(|gap| gap.is_loss && gap.end.is_none())
    }

    /// Whether any core lacks events after `time`.
    #[inline]
    pub(crate) fn is_anywhere_since(&self, time: Nanos) -> bool {
        !self.open.is_empty() || self.any > Some(time)
    }

    /// Whether a task of `core` may have done something unseen after `time`.
    #[inline]
    pub(crate) fn hides_task_since(&self, core: CoreId, time: Nanos) -> bool {
        self.is_anywhere_since(time)
            && (self.do_tasks_move
                || self.loss > Some(time)
                || self.open.iter().any(|gap| gap.is_loss)
                || self.is_on_core_since(core, time))
    }
}
