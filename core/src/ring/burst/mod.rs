//! The loop that copies common records into a packet, which is most of what an event costs in all.
//!
//! It checks for room once a record, calls nothing, and stops at anything that is rare: a payload,
//! or an id that is wider than a pointer. Two architectures have it in assembly.

use crate::ring::slot::{LAP_MASK, Label, STAMP_SHIFT, Slot, form};
use tracecore_wire::{Context, class, code, edge, switch};

core::cfg_select! {
    cortex_m_mainline => {
        mod cortex_m;
        pub(crate) use cortex_m::copy_burst;
    }
    target_arch = "riscv64" => {
        mod riscv64;
        pub(crate) use riscv64::copy_burst;
    }
    _ => {
        /// # Safety
        ///
        /// As for [`Burst::copy`].
        #[inline(always)]
        pub(crate) unsafe fn copy_burst(burst: &mut Burst) {
            // SAFETY: the caller's.
            unsafe { burst.copy() }
        }
    }
}

/// The most bytes that it writes for a record: a head, the ticks, and an id or a kind and a number.
pub(crate) const LONGEST: usize = 4 + 4 + if usize::BITS == 64 { 10 } else { 6 };

/// Where the loop is, and what it has followed since the packet began.
#[repr(C)]
pub(crate) struct Burst {
    /// As [`tracecore_wire::Ids`].
    pub(crate) ids: [u64; 2],
    pub(crate) task: u64,
    /// It may be one past the most that a header holds.
    pub(crate) depth: u32,
    /// 0 unless the core idles.
    pub(crate) idle: u32,

    pub(crate) output: *mut u8,
    pub(crate) slot: *const Slot,
    /// The second word of the latest record's first slot, with the present lap.
    pub(crate) previous: u32,
    /// The slots that were passed and began no record.
    pub(crate) continuations: u32,

    /// A record may begin only below this.
    pub(crate) output_limit: *mut u8,
    pub(crate) lap: u32,
    /// The label of the first site.
    pub(crate) first_site: u32,
}

impl Burst {
    /// `context` is a cursor's.
    #[inline(always)]
    pub(crate) fn new(task: u64, context: u32) -> Self {
        Self {
            ids: [task; 2],
            task,
            depth: context & Context::DEPTH,
            idle: context & Context::IDLE,
            output: core::ptr::null_mut(),
            slot: core::ptr::null(),
            previous: 0,
            continuations: 0,
            output_limit: core::ptr::null_mut(),
            lap: 0,
            first_site: context & !Context::ALL,
        }
    }

    /// If so, the loop needs only their low words on a 32-bit core.
    #[inline(always)]
    pub(crate) fn has_native_ids(&self) -> bool {
        usize::try_from(self.ids[0] | self.ids[1] | self.task).is_ok()
    }

    /// The index in `ids` for a record with this head.
    #[inline(always)]
    pub(crate) fn kind_of_id(head: u32) -> usize {
        usize::from(head & code::FIRST_OF_OBJECTS << 2 != 0)
    }

    /// For a record of the form [`form::BARE`].
    #[inline(always)]
    pub(crate) fn follow_bare(&mut self, head: u32) {
        match head >> 2 & 31 {
            code::EXIT => self.depth = head >> 7,
            code::IDLE_BEGIN => self.idle = 1,
            code::IDLE_END => self.idle = 0,
            _ => {}
        }
    }

    /// For a record of the form [`form::RUNS`].
    #[inline(always)]
    pub(crate) fn follow_task(&mut self, head: u32, task: u64) {
        if head >> 2 & 31 == code::TASK_POLL {
            self.depth = (head >> 7) + 1;
            return;
        }
        self.task = task;
        self.idle = 0;
        if head >> 7 == switch::NOW.into() {
            self.depth = 0;
        }
    }

    /// Copies records from `slot` to `output`, and leaves both after the last.
    ///
    /// # Safety
    ///
    /// [`LONGEST`] bytes may be written from any place below `output_limit`. From `slot` on,
    /// slots may be read up to one whose words are of two laps.
    #[cfg_attr(
        any(cortex_m_mainline, target_arch = "riscv64"),
        expect(dead_code, reason = "there it is assembly")
    )]
    #[inline(never)]
    pub(crate) unsafe fn copy(&mut self) {
        let Self { output, mut slot, mut previous, output_limit, lap, first_site, .. } = *self;
        let (mut output, mut continuations) = (Output(output), 0);
        while output.0 < output_limit {
            // SAFETY: the caller's, and each arm writes one record.
            unsafe {
                let [first, second] = (*slot).load();
                // Each is right only if the laps cancel.
                let (label, elapsed) =
                    (Label(first.wrapping_sub(lap)), second.wrapping_sub(previous));
                if (label.0 | elapsed) & LAP_MASK != 0 {
                    break;
                }
                let ticks = (elapsed >> STAMP_SHIFT) as usize;
                let (tag, detail) = (label.0.wrapping_sub(first_site) >> 12, label.0 >> 8 & 15);
                match label.form() {
                    form::SITE if tag & class::SITE == 0 => output.start(tag, ticks),
                    form::SITE if tag & 3 == edge::INSTANT => {
                        output.start(tag, ticks);
                        output.byte(edge::INSTANT as u8);
                    }
                    form::SITE => {
                        output.start(tag & !1, ticks);
                        output.byte(class::HANDLER | detail as u8);
                        self.depth = detail + 1;
                    }
                    form::INTERRUPT => {
                        output.start(label.0 >> 12 & 15 | detail << 7, ticks);
                        output.varint((label.0 >> 16) as usize);
                        self.depth = detail + 1;
                    }
                    form::BARE => {
                        output.start(label.head(), ticks);
                        self.follow_bare(label.head());
                    }
                    form::ID | form::RUNS if !label.is_wide() => {
                        let Some(id) = (*slot.add(1)).read_number(lap) else { break };
                        let latest = &mut self.ids[Self::kind_of_id(label.head())];
                        let difference = zigzag(id.wrapping_sub(*latest) as i64);
                        let Ok(difference) = usize::try_from(difference) else { break };
                        *latest = id;
                        output.start(label.head(), ticks);
                        output.varint(difference);
                        if label.form() == form::RUNS {
                            self.follow_task(label.head(), id);
                        }
                        slot = slot.add(1);
                        continuations += 1;
                    }
                    form::SITE_NUMBER => {
                        let Some(number) = (*slot.add(1)).read_number(lap) else { break };
                        output.start(tag & !3 | class::SITE, ticks);
                        output.byte((detail << 2 | tag & 3) as u8);
                        output.varint(number as u32 as usize);
                        slot = slot.add(1);
                        continuations += 1;
                    }
                    _ => break,
                }
                slot = slot.add(1);
                previous = second;
            }
        }
        self.output = output.0;
        self.slot = slot;
        self.previous = previous;
        self.continuations = continuations;
    }
}

/// How postcard makes a varint of a signed number.
#[inline(always)]
pub(crate) fn zigzag(number: i64) -> u64 {
    (number << 1 ^ number >> 63) as u64
}

/// Where the next byte goes. Each method needs room for what it writes.
pub(crate) struct Output(pub(crate) *mut u8);

impl Output {
    pub(crate) const LONGEST_VARINT: usize = 10;

    #[inline(always)]
    unsafe fn byte(&mut self, byte: u8) {
        // SAFETY: the caller's.
        unsafe {
            self.0.write(byte);
            self.0 = self.0.add(1);
        }
    }

    /// Most take one byte or two, and so no loop.
    #[inline(always)]
    unsafe fn varint(&mut self, mut value: usize) {
        // SAFETY: the caller's.
        unsafe {
            if value >= 0x80 {
                self.byte(value as u8 | 0x80);
                value >>= 7;
                while value >= 0x80 {
                    core::hint::cold_path();
                    self.byte(value as u8 | 0x80);
                    value >>= 7;
                }
            }
            self.byte(value as u8);
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn long_varint(&mut self, mut value: u64) {
        // SAFETY: the caller's.
        unsafe {
            while usize::try_from(value).is_err() {
                self.byte(value as u8 | 0x80);
                value >>= 7;
            }
            self.varint(value as usize);
        }
    }

    #[inline(always)]
    unsafe fn start(&mut self, head: u32, ticks: usize) {
        // SAFETY: the caller's.
        unsafe {
            self.varint(head as usize);
            self.varint(ticks);
        }
    }
}
