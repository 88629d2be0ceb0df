//! The constants that records are made of: each kind of record's code, and the values of their details.

/// What happened at a site.
pub mod edge {
    /// A span begins.
    pub const BEGIN: u32 = 0;
    /// A span ends.
    pub const END: u32 = 1;
    /// Something happened that takes no time.
    pub const INSTANT: u32 = 2;
    /// A counter has a new value.
    pub const COUNTER: u32 = 3;
    /// A handler begins. It can share its number with `COUNTER`, since a counter's record always has a value and a
    /// handler's never has.
    pub const HANDLER: u32 = 3;
}

/// What a site's record carries. Every kind from 2 to 15 is one number.
pub mod values {
    /// Nothing.
    pub const NONE: u8 = 0;
    /// An unsigned integer.
    pub const UNSIGNED: u8 = 2;
    /// A signed integer, in zigzag.
    pub const SIGNED: u8 = 3;
    /// The bits of an `f32`.
    pub const FLOAT: u8 = 4;
    /// 0 or 1.
    pub const BOOL: u8 = 5;
    /// An address in the program.
    pub const ADDRESS: u8 = 6;
}

/// The kinds of record. A code's range and its label give its length, so a reader can skip one
/// that it does not know. A detail that is not described is 0.
pub mod code {
    // With a number. In a decoded `Record`, the detail is how many handlers and polls run beneath the new handler.
    // On the wire these codes are used only if none does and the number fits a byte, and the label's detail then
    // holds the number. Any other entry is written as `NESTED_INTERRUPT`.

    /// An interrupt's handler begins. The number is one that the application gave to the interrupt.
    pub const INTERRUPT: u32 = 0;
    /// The same, by its index in a Cortex-M's vector table.
    pub const INTERRUPT_CORTEX_M: u32 = 1;
    /// The same, by the code in `mcause` or `scause`.
    pub const INTERRUPT_RISCV: u32 = 2;

    // With no operand.

    /// The innermost handler or poll ends. The detail is how many still run.
    pub const EXIT: u32 = 3;
    /// The core has nothing to do.
    pub const IDLE_BEGIN: u32 = 4;
    /// It has work again.
    pub const IDLE_END: u32 = 5;
    /// This stands for events whose writers did not finish in time. The detail is how many.
    pub const ABANDONED: u32 = 6;
    /// The running task blocks, on no object. The detail is a [`wait`](crate::wait).
    pub const SLEEP: u32 = 7;

    // With a task's id.

    /// The core runs this task. The detail is a [`switch`](crate::switch).
    pub const TASK_SWITCH: u32 = 8;
    /// The task is polled, on top of what runs. The detail is as for [`INTERRUPT`].
    pub const TASK_POLL: u32 = 9;
    /// The task waits only for a core.
    pub const TASK_READY: u32 = 10;
    /// The task does not run until it is next ready.
    pub const TASK_SUSPEND: u32 = 11;
    /// The task is over.
    pub const TASK_END: u32 = 12;
    /// The detail is the task's own priority.
    pub const TASK_PRIORITY: u32 = 13;
    /// The detail is a priority that it inherits.
    pub const TASK_INHERIT: u32 = 14;
    /// The task is sent a notification.
    pub const TASK_NOTIFY: u32 = 15;

    // With an object's id, or an address.

    /// The running task blocks on the object. The detail is a [`wait`](crate::wait).
    pub const WAIT: u32 = 16;
    /// The queue gains an item. The detail is its level afterwards. Format 1 gave 255 for any more.
    pub const QUEUE_SEND: u32 = 17;
    /// It loses one, with the same detail.
    pub const QUEUE_RECEIVE: u32 = 18;
    /// The running task takes the mutex.
    pub const MUTEX_LOCK: u32 = 19;
    /// The mutex is free again.
    pub const MUTEX_UNLOCK: u32 = 20;
    /// Something rarer happens to the object. The detail is a [`mishap`](crate::mishap).
    pub const OBJECT_MISHAP: u32 = 21;
    /// The running context begins to spin for the lock.
    pub const SPIN_WAIT: u32 = 22;
    /// It has the spinlock.
    pub const SPIN_LOCK: u32 = 23;
    /// It gives the spinlock back.
    pub const SPIN_UNLOCK: u32 = 24;
    /// The callback of a software timer begins, or with a detail of 1 ends.
    pub const TIMER_CALLBACK: u32 = 25;
    /// The program counter was at this address. The detail is a [`sampled`](crate::sampled).
    pub const SAMPLE: u32 = 26;
    /// The function at this address is entered.
    pub const FUNCTION_ENTER: u32 = 27;
    /// It returns.
    pub const FUNCTION_EXIT: u32 = 28;
    /// Bits of the event group are set.
    pub const OBJECT_SIGNAL: u32 = 29;

    // With bytes.

    /// An event. The detail is a kind from [`message`](crate::message).
    pub const MESSAGE: u32 = 30;
    /// No event. The detail is a kind from [`metadata`](crate::metadata).
    pub const METADATA: u32 = 31;

    // With a subject: a halfword that has a tag's low bits, or an interrupt's number. The low half
    // of the detail has the rest of the tag. A [`Record`](crate::Record) never shows these codes.

    /// A site with bytes that hold [`Value`](crate::Value)s.
    pub const SITE_VALUES: u32 = 32;
    /// A site with a number, or with a long tag. The detail's high half is a kind from [`values`](crate::values).
    pub const SITE: u32 = 33;
    /// A handler begins, and a site gives its name. The detail's high half is the depth beneath the handler.
    pub const HANDLER: u32 = 34;
    /// The same for a numbered handler. The detail's low half is one of the first three codes.
    pub const NESTED_INTERRUPT: u32 = 35;

    // With a number. These are no events.

    /// The clock has moved on by so many slices of 2^16 ticks. That signed number is in the stamp's place.
    pub const SLICES: u32 = 36;
    /// A paired clock's reference had counted so many ticks since the run started. It was read
    /// just before the stamp, and the detail says how long before, in [`PAIR_WIDTH_UNIT`]s.
    pub const PAIR: u32 = 37;
    /// In ticks.
    pub const PAIR_WIDTH_UNIT: u32 = 4;

    /// A [`Checkpoint`](crate::Checkpoint). Its four numbers follow, and the detail has the width of each.
    pub const CHECKPOINT: u32 = 38;

    // A kernel's events. The first has no operand, and the others have an object's id or an address.

    /// The running task changes mode, or its exception ends. The detail is a [`crossing`](crate::crossing).
    pub const CROSSING: u32 = 39;
    /// The core masks interrupts, for the call that returns to this address.
    pub const INTERRUPTS_OFF: u32 = 40;
    /// The code beside this address unmasks them. With a detail of 1, a trap does so by returning to it.
    pub const INTERRUPTS_ON: u32 = 41;
    /// The next lock that the running context takes is for the call that returns to this address.
    pub const LOCK_CALLER: u32 = 42;
    /// The system call with this number or handler begins. With a detail of 1 it ends, with this result in zigzag.
    pub const SYSTEM_CALL: u32 = 43;
    /// An exception begins that concerns this address. The detail is its cause, and may have [`RISCV_CAUSE`].
    pub const EXCEPTION: u32 = 44;
    /// Added to an exception's cause if the rest is a code of `scause`.
    pub const RISCV_CAUSE: u8 = 0x80;
    /// Firmware begins to run beneath the kernel, until an [`EXIT`]. The detail's low half is as for
    /// [`INTERRUPT`], and its high half is a [`firmware`](crate::firmware) kind, which says what the id is.
    pub const FIRMWARE: u32 = 45;
    /// Firmware has emulated reads of a counter. The id's low half says how many, and its high half how many ticks they took.
    pub const EMULATED_READS: u32 = 46;

    /// The running context acts for this task, which was waiting: the context's next take of a mutex, use of a
    /// queue or timeout counts as the task's.
    pub const ON_BEHALF: u32 = 47;

    /// Whether its operand is an [`Id`](crate::Id).
    #[inline(always)]
    pub const fn has_id(code: u32) -> bool {
        matches!(code, TASK_SWITCH..MESSAGE | INTERRUPTS_OFF..=ON_BEHALF)
    }

    /// Whether a subject follows the stamp.
    #[inline(always)]
    pub const fn has_subject(code: u32) -> bool {
        matches!(code, SITE_VALUES..=NESTED_INTERRUPT)
    }

    /// Whether it ends with a length and so many bytes.
    #[inline(always)]
    pub const fn has_bytes(code: u32) -> bool {
        matches!(code, MESSAGE..=SITE_VALUES)
    }
}

/// When a switch takes effect.
pub mod switch {
    /// Once the running handlers have ended, as with a Cortex-M's PendSV.
    pub const DEFERRED: u8 = 0;
    /// At once. The running handlers and polls stay with the task that leaves, and the depth is 0.
    pub const NOW: u8 = 1;
}

/// What a task waits for, which is the detail of a `WAIT` or a `SLEEP`.
pub mod wait {
    /// An item in a queue.
    pub const RECEIVE: u8 = 0;
    /// Room in a queue.
    pub const SEND: u8 = 1;
    /// A mutex.
    pub const MUTEX: u8 = 2;
    /// A time.
    pub const DELAY: u8 = 3;
    /// Anything else.
    pub const EVENT: u8 = 4;
    /// A notification.
    pub const NOTIFICATION: u8 = 5;
    /// The mask of the bits that hold one of the reasons above.
    pub const REASON: u8 = 0x0F;
    /// Added to one of those: the wait has a time limit.
    pub const WITH_LIMIT: u8 = 0x10;
    /// Added to one of those: the wait has none. With neither, the hook does not say.
    pub const FOR_EVER: u8 = 0x20;
    /// Added to one of those: the task does not block yet, but its next wait for a notification is this wait.
    pub const ANNOUNCED: u8 = 0x40;
}

/// Whose program counter a sample holds.
pub mod sampled {
    /// That of what the innermost handler interrupted, if a handler is running.
    pub const INTERRUPTED: u8 = 0;
    /// That of what is running. The sampler's own handler is not traced.
    pub const RUNNING: u8 = 1;
    /// That of the running task's own program, in user mode.
    pub const USER: u8 = 2;
}

/// What a [`CROSSING`](code::CROSSING) tells.
pub mod crossing {
    /// The running task enters the kernel.
    pub const KERNEL: u8 = 0;
    /// It goes to user mode.
    pub const USER: u8 = 1;
    /// The innermost exception has been handled.
    pub const EXCEPTION_END: u8 = 2;
}

/// Why firmware runs beneath a kernel.
pub mod firmware {
    /// The id is an exception's code in `mcause`.
    pub const EXCEPTION: u8 = 0;
    /// The id is an interrupt's.
    pub const INTERRUPT: u8 = 1;
    /// The id's low half is the extension of an SBI call, and its high half is the function.
    pub const SBI_CALL: u8 = 2;
}

/// The rarer things that happen to an object, which are the detail of an `OBJECT_MISHAP`.
pub mod mishap {
    /// An item found no room.
    pub const FAILED_SEND: u8 = 0;
    /// A wait for it ran out of time.
    pub const TIMEOUT: u8 = 1;
    /// It was emptied.
    pub const RESET: u8 = 2;
    /// It was deleted, and its id may be given to another.
    pub const DELETED: u8 = 3;
}

/// The classes of event that a program can switch off. Each is the number of its bit in a checkpoint's context.
pub mod event_class {
    /// Switches, polls, wake-ups, waits, priorities and cycles.
    pub const SCHEDULER: u8 = 0;
    /// The entries and exits of handlers.
    pub const INTERRUPTS: u8 = 1;
    /// What goes into and out of queues, semaphores and event groups.
    pub const QUEUES: u8 = 2;
    /// Mutexes.
    pub const LOCKS: u8 = 3;
    /// Spinlocks.
    pub const SPINLOCKS: u8 = 4;
    /// Allocations and frees.
    pub const HEAP: u8 = 5;
    /// Samples of the program counter.
    pub const SAMPLES: u8 = 6;
    /// Changes of mode, system calls and exceptions.
    pub const TRAPS: u8 = 7;
    /// The masking and unmasking of interrupts.
    pub const INTERRUPTS_OFF: u8 = 8;
    /// The callers of locks.
    pub const CALLERS: u8 = 9;
    /// What firmware does beneath a kernel.
    pub const FIRMWARE: u8 = 10;
    /// How many there are.
    pub const COUNT: usize = 11;
}
