//! The bodies of the symbols that record, which `recorder!` defines and `calls` declares.
//!
//! They are generic over the `Recorder`, so the application's clock and the address and shape of its rings are
//! compiled into them as constants. Tracepoints call them by symbol, and so need not be generic themselves.
//!
//! A common record first tries a short path. If that fails, it goes to one of the `*_slowly` functions, and from
//! there to the general path, which either writes it, leaves it out on purpose or counts it as lost.

use super::{calls, sites};
use crate::arch::{self, Pinned};
use crate::clock::{Clock, ClockSpec, Internal, count_up};
pub use crate::ring::label::Label;
use crate::ring::{Draft, Next, Outcome, OwnClock, Ring};
use core::marker::PhantomData;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU32, compiler_fence};
use tracecore_wire::metadata::{self, Setup, SlowPair};
use tracecore_wire::{code, switch, values};

/// What an application's `recorder!` declares.
pub trait Recorder {
    /// Whether the rings are there before tracing starts, and stay.
    const HAS_STATIC_RINGS: bool;

    /// The clock that stamps every event.
    fn clock() -> impl Clock;
    /// The rings, numbered from zero with none left out.
    fn ring(index: usize) -> Option<Ring<'static>>;
    /// How many rings there are.
    fn ring_count() -> usize;
    /// The id of the core that the caller runs on at this moment.
    fn running_core() -> usize;
    /// The ring of the core with this id.
    fn ring_of(core: usize) -> Option<Ring<'static>>;
    /// The rings that an earlier boot left, until tracing starts.
    fn previous_ring(_index: usize) -> Option<Ring<'static>> {
        None
    }
    /// The word after handed-over rings, in which a kernel shares its switches with the firmware beneath it.
    fn shared_word() -> Option<&'static AtomicU32> {
        None
    }
    /// Makes the rings exist, if they do not yet.
    fn clear_memory() {}
    /// Gets the rings out of any cache.
    fn write_back() {}
    /// The id of the core of ring `index`.
    fn core_id(index: usize) -> u32 {
        index as u32
    }
}

/// The core that the caller was running on when it made this value. Unless the caller is pinned, its scheduler may
/// move it to another core at any instruction, so `count` checks the core again after it reads the clock.
struct Core<R> {
    id: usize,
    _pinned: Pinned,
    recorder: PhantomData<R>,
}

impl<R: Recorder> Core<R> {
    #[inline(always)]
    fn running() -> Self {
        let pinned = Pinned::new(|| R::ring_count() > 1);
        Self { id: R::running_core(), _pinned: pinned, recorder: PhantomData }
    }

    #[inline(always)]
    fn ring(&self) -> Option<Ring<'static>> {
        let ring = R::ring_of(self.id)?;
        Some(if cfg!(riscv) { ring.in_a_register() } else { ring })
    }

    #[inline(always)]
    fn is_still_running(&self) -> bool {
        compiler_fence(SeqCst);
        R::running_core() == self.id
    }

    #[inline(always)]
    fn record(&self, ring: Option<Ring>, label: Label) {
        // No closure here: one that is not inlined would hide the ring's constants.
        match ring {
            Some(ring) if ring.try_write(self, label) => {}
            _ => labelled_slowly(label),
        }
    }

    #[inline(always)]
    fn record_id(&self, ring: Option<Ring>, label: Label, id: usize) {
        match ring {
            Some(ring) if ring.try_write_id(self, label, id) => {}
            _ => labelled_id_slowly(label, id),
        }
    }

    /// Records a change of context, for a caller that has already looked up `ring` to update what it says is
    /// running.
    #[inline(always)]
    fn record_change(&self, ring: Ring, label: Label) {
        if shares_short_paths::<R>() {
            calls::labelled(label)
        } else {
            self.record(Some(ring), label)
        }
    }
}

impl<R: Recorder> OwnClock for Core<R> {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        R::clock().spec()
    }

    #[inline(always)]
    fn count(&self) -> Option<u64> {
        let count = count_up(&R::clock());
        if self.is_still_running() { Some(count) } else { None }
    }

    #[inline(always)]
    fn has_other_cores(&self) -> bool {
        R::ring_count() > 1
    }
}

/// Whether `site`, `exit`, `switch` and the like call one shared short path, which saves flash, or each inline a
/// copy. The shared path must look up the ring again, which with several cores would be a fifth of an event's cost.
#[inline(always)]
fn shares_short_paths<R: Recorder>() -> bool {
    arch::IS_SHORT_OF_FLASH && (R::ring_count() == 1 || arch::MASKS)
}

/// The ring of the running core.
#[inline(always)]
pub fn current_ring<R: Recorder>() -> Option<Ring<'static>> {
    R::ring_of(R::running_core())
}

/// Records something that is only a label.
#[inline(always)]
pub fn labelled<R: Recorder>(label: Label) {
    let core = Core::<R>::running();
    core.record(core.ring(), label);
}

/// Records something with an id.
#[inline(always)]
pub fn labelled_id<R: Recorder>(label: Label, id: usize) {
    let core = Core::<R>::running();
    core.record_id(core.ring(), label, id);
}

/// Records something with a subject, and a number of up to 32 bits.
#[inline(always)]
pub fn labelled_number<R: Recorder>(label: Label, number: usize) {
    let core = Core::<R>::running();
    match core.ring() {
        Some(ring) if ring.try_write_number(&core, label, number as u32) => {}
        _ => labelled_number_slowly(label, number),
    }
}

/// Records that a tracepoint with no value was passed. `address` is that of the site's word, plus the edge (begin,
/// end and so on) in its low two bits.
#[inline(always)]
pub fn site<R: Recorder>(address: u32) {
    match Label::short_site(sites::tag(address)) {
        Some(label) if shares_short_paths::<R>() => calls::labelled(label),
        Some(label) => labelled::<R>(label),
        None => {
            core::hint::cold_path();
            calls::site_number(address, 0, Label::without_subject(code::SITE, values::NONE));
        }
    }
}

/// As `site`, with a number. `kind` is the record's label, to which this adds the site's tag as the subject.
#[inline(always)]
pub fn site_number<R: Recorder>(address: u32, number: u32, kind: Label) {
    calls::labelled_number(kind.about(sites::tag(address)), number as usize);
}

/// Records the entry of a handler that is named by the site at `address`.
#[inline(always)]
pub fn enter_site<R: Recorder>(address: u32) {
    let tag = sites::tag(address);
    enter::<R>(Label::short_site(tag), || Label::system(code::HANDLER, 0).about(tag));
}

/// Records the entry of a handler that is known by its number. The code in `kind` says whose numbering that is: the
/// application's, Cortex-M's or RISC-V's.
#[inline(always)]
pub fn enter_numbered<R: Recorder>(number: u16, kind: Label) {
    let short = (number <= u8::MAX.into()).then_some(Label(kind.0 + u32::from(number)));
    enter::<R>(short, || {
        Label::system(code::NESTED_INTERRUPT, kind.code() as u8).about(number.into())
    });
}

/// Records the entry of a handler. A `short` label has no room for a depth, so it is used only if no other handler
/// or poll is running. Otherwise the depth is added to the `long` label.
#[inline(always)]
fn enter<R: Recorder>(short: Option<Label>, long: impl FnOnce() -> Label) {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return labelled_number_slowly(long(), 0) };
    let wakes = is_waking::<R>(ring);
    match (ring.deepen(), short) {
        (0, Some(label)) => core.record_change(ring, label),
        (depth, _) => calls::labelled_number(Label(long().0 | depth << 4), 0),
    }
    if wakes {
        calls::pair_clocks();
    }
}

/// Records that firmware begins to run beneath a kernel. `label` lacks only the depth.
#[inline(always)]
pub fn enter_firmware<R: Recorder>(label: Label, id: usize) {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return };
    let wakes = is_waking::<R>(ring);
    core.record_id(Some(ring), Label(label.0 | ring.deepen()), id);
    if wakes {
        calls::pair_clocks();
    }
}

/// The count of the running core's clock, with no wraps added.
#[inline(always)]
pub fn count<R: Recorder>() -> u64 {
    count_up(&R::clock())
}

/// Whether the clock is paired and the core has been asleep until now. The stamping counter may have stood still in
/// sleep, so the caller must then record a clock pair, from which the host restores the missing time.
#[inline(always)]
fn is_waking<R: Recorder>(ring: Ring) -> bool {
    R::clock().is_paired(Internal) && ring.is_asleep()
}

/// Records that the innermost handler or poll ends.
#[inline(always)]
pub fn exit<R: Recorder>() {
    let core = Core::<R>::running();
    let Some(ring) = core.ring() else { return labelled_slowly(Label::system(code::EXIT, 0)) };
    core.record_change(ring, Label::system(code::EXIT, ring.unwind() as u8));
}

/// Records that idling begins or ends.
#[inline(always)]
pub fn idle<R: Recorder>(is_idle: bool) {
    let core = Core::<R>::running();
    let label = Label::system(if is_idle { code::IDLE_BEGIN } else { code::IDLE_END }, 0);
    let Some(ring) = core.ring() else { return labelled_slowly(label) };
    ring.set_idle(is_idle);
    core.record_change(ring, label);
}

/// Records a switch to `task`.
#[inline(always)]
pub fn switch<R: Recorder>(task: usize) {
    let (core, label) = (Core::<R>::running(), Label::system(code::TASK_SWITCH, switch::DEFERRED));
    let Some(ring) = core.ring() else { return labelled_number_slowly(label, task) };
    let wakes = is_waking::<R>(ring);
    ring.set_task(task as u64);
    if shares_short_paths::<R>() {
        calls::labelled_id(label, task);
    } else {
        core.record_id(Some(ring), label, task);
    }
    if wakes {
        calls::pair_clocks();
    }
}

/// Removes the commonest causes for which a short path fails: a full page, and a new slice of time. Returns whether
/// the short path is worth another try.
#[inline(always)]
pub fn make_way<R: Recorder>() -> bool {
    let core = Core::<R>::running();
    match core.ring().map(|ring| ring.try_write_slices(&core)) {
        Some(Outcome::Written) => true,
        Some(Outcome::NeedsCheckpoint) => calls::write_checkpoint(Next::ShortRecord),
        _ => false,
    }
}

/// Records anything, and returns whether there was room.
#[inline(always)]
pub fn write<R: Recorder>(draft: &Draft) -> bool {
    match write_without_checkpoint::<R>(draft) {
        Outcome::NeedsCheckpoint => calls::write_checkpoint(Next::Record(draft)),
        outcome => outcome == Outcome::Written,
    }
}

/// This is not inlined, so that its stack frame is gone before `write_checkpoint` needs one.
#[inline(never)]
fn write_without_checkpoint<R: Recorder>(draft: &Draft) -> Outcome {
    loop {
        let core = Core::<R>::running();
        let Some(ring) = core.ring() else {
            if let Some(first) =
                R::ring(0).filter(|first| draft.label().is_event() && first.is_ready())
            {
                first.count_ringless(core.id as u32);
            }
            return Outcome::NotWritten;
        };
        match ring.write(&core, draft) {
            Outcome::Again => {}
            outcome => return spread_freeze(ring, outcome),
        }
    }
}

/// Records a checkpoint, and any record that is `next`. Returns whether all was written.
#[inline(always)]
pub fn write_checkpoint<R: Recorder>(next: Next) -> bool {
    loop {
        let core = Core::<R>::running();
        // The caller may have been moved to a core with no ring. `write` counts its event then.
        let Some(ring) = core.ring() else {
            return matches!(next, Next::Record(draft) if calls::write_draft(draft));
        };
        count_wraps_of_reference::<R>(ring);
        match ring.write_checkpoint(&core, next) {
            Outcome::Again => {}
            outcome => return spread_freeze(ring, outcome) == Outcome::Written,
        }
    }
}

/// If a record was the last that a trigger allowed on this core, the other cores freeze too.
#[inline(always)]
fn spread_freeze(ring: Ring, outcome: Outcome) -> Outcome {
    if outcome == Outcome::Written && ring.is_frozen() {
        calls::freeze();
    }
    outcome
}

/// Counts wraps on the running core, and returns absolute ticks.
#[inline(always)]
pub fn heartbeat<R: Recorder>() -> u64 {
    loop {
        let core = Core::<R>::running();
        let Some(ring) = core.ring().filter(|ring| ring.is_ready()) else { return 0 };
        if !ring.is_inside_masked_section() && !R::clock().is_running() {
            ring.raise_flag(Setup::STOPPED);
        }
        if let Some(ticks) = ring.see_clock(&core) {
            count_wraps_of_reference::<R>(ring);
            if sees_for_all_cores::<R>() {
                (0..).map_while(R::ring).for_each(|other| _ = other.see_clock(&core));
            }
            return ticks;
        }
    }
}

/// Whether one core's heartbeat counts the clock's wraps for every ring. That needs a clock that all cores share,
/// and a real compare-and-swap: where a swap masks interrupts, only a ring's own core may make one.
#[inline(always)]
fn sees_for_all_cores<R: Recorder>() -> bool {
    let spec = R::clock().spec();
    spec.period != 0 && !spec.per_core && !arch::MASKS && R::ring_count() > 1
}

#[inline(always)]
fn count_wraps_of_reference<R: Recorder>(ring: Ring) {
    let clock = R::clock();
    if clock.has_narrow_reference(Internal) && ring.is_ready() && !ring.is_inside_masked_section() {
        ring.see_reference(&clock);
    }
}

/// The body of the public `heartbeat`. It counts wraps, and sets `Setup::WRAPS_VOUCHED` in each ring that it has
/// counted them for. That flag tells the host that the application calls this often enough to miss no wrap.
#[inline(always)]
pub fn vouch<R: Recorder>() {
    calls::heartbeat();
    let core = Core::<R>::running();
    let own = core.ring();
    let is_seen = |ring: &Ring| sees_for_all_cores::<R>() || own.is_some_and(|own| own.is(*ring));
    for ring in (0..).map_while(R::ring).filter(|ring| ring.is_ready() && is_seen(ring)) {
        ring.raise_flag(Setup::WRAPS_VOUCHED);
    }
}

/// Records a clock pair, which is what the stamping counter and its reference read at the same moment. It does
/// nothing if the clock has no reference.
#[inline(always)]
pub fn pair_clocks<R: Recorder>() {
    let (clock, core) = (R::clock(), Core::<R>::running());
    let Some(ring) = core.ring().filter(|ring| clock.is_paired(Internal) && ring.is_ready()) else {
        return;
    };
    if ring.is_inside_masked_section() {
        return;
    }
    let (Some(count), Some(elapsed), Some(after)) =
        (core.count(), ring.see_reference(&clock), core.count())
    else {
        return;
    };
    // A debugger may have switched the stamping counter off. In a program with no heartbeat, only this notices.
    if after == count && !clock.is_running() {
        ring.raise_flag(Setup::STOPPED);
    }
    if !ring.try_write_pair(&core, count, elapsed) {
        let width = clock.spec().between(count, after).try_into().unwrap_or(u32::MAX);
        pair_slowly(&core, ring, SlowPair { elapsed, count, width });
    }
}

/// Records a clock pair that the short path could not write. The pair holds one core's count, so it must go to that
/// core's `ring` or nowhere, even if the caller is moved to another core meanwhile.
#[cold]
#[inline(never)]
fn pair_slowly<R: Recorder>(core: &Core<R>, ring: Ring, pair: SlowPair) {
    let draft =
        Draft::with_payload(Label::metadata(metadata::SLOW_PAIR), bytemuck::bytes_of(&pair));
    if R::ring_count() == 1 {
        calls::write_draft(&draft);
        return;
    }
    // `write_draft` would look up the running core's ring again. `write_checkpoint` takes the ring that we give it
    // and handles every case, at the price of a checkpoint that may not be needed.
    while core.is_still_running()
        && ring.write_checkpoint(core, Next::Record(&draft)) == Outcome::Again
    {}
}

/// Puts the present time in `ring`, for a hosted thread that has given that ring up, so that `calls::mark_time`
/// would no longer find it.
#[cfg(all(feature = "std", not(inert)))]
pub(crate) fn mark_time_in<R: Recorder>(ring: Ring) {
    while ring.write_checkpoint(&Core::<R>::running(), Next::ShortRecord) == Outcome::Again {}
}

/// Where a short path goes when it fails. If `make_way` removes the cause, the short path gets one more try.
/// Otherwise, or if that fails too, the general path takes over.
#[cold]
#[inline(never)]
pub extern "C" fn labelled_slowly(label: Label) {
    if !label.is_second_try() && calls::make_way() {
        calls::labelled(label.for_second_try());
    } else {
        labelled_number_slowly(label, 0);
    }
}

/// As [`labelled_slowly`], with an id.
#[cold]
#[inline(never)]
pub extern "C" fn labelled_id_slowly(label: Label, id: usize) {
    if !label.is_second_try() && calls::make_way() {
        calls::labelled_id(label.for_second_try(), id);
    } else {
        labelled_number_slowly(label, id);
    }
}

/// Records by the general path. It is not inlined, so that the short paths do not pay for its stack frame.
#[cold]
#[inline(never)]
pub extern "C" fn labelled_number_slowly(label: Label, number: usize) {
    write_number(label, number as u64);
}

/// Records something with an id or a number of any width, by the general path.
#[inline(always)]
pub(crate) fn write_number(label: Label, operand: u64) {
    calls::write_draft(&Draft::with_operand(label, operand));
}
