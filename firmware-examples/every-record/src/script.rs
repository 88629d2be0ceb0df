//! A seeded row of records, of every kind and of every length that each field can have.

use tracecore::rtos::{self, Wait};
use tracecore::{counter, instant, interrupt, span};

/// One call, or for a span or a handler only its beginning.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    SpanBegin,
    /// A whole span, with this value at its beginning.
    Span(u32),
    Instant,
    Signed(i32),
    Float(f32),
    Bool(bool),
    Text(usize),
    Handler,
    Interrupt(u16),
    Poll(u64),
    Exit,
    Idle(bool),
    Switch(u64),
    Ready(u64),
    Suspend(u64),
    End(u64),
    Priority(u64, u8),
    Inherit(u64, u8),
    Wait(Wait),
    Send(u64, u32),
    Receive(u64, u32),
    Lock(u64),
    Unlock(u64),
    StageEnd,
}

pub(crate) const TEXT: &str =
    "the quick brown fox jumps over the lazy dog, and then does so once more";

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        self.0
    }

    /// Of any width up to `bits`.
    fn number(&mut self, bits: u64) -> u64 {
        self.next() >> (63 - self.next() % bits)
    }

    /// Most are near each other or at least have 32 bits, since a wider one slows a whole packet.
    fn id(&mut self) -> u64 {
        match self.next() % 128 {
            0 => self.number(64),
            1 => !self.number(50),
            2..32 => self.number(32),
            _ => 0x2000_0000 + self.number(16),
        }
    }
}

/// Each step, with the ticks before it.
pub(crate) fn steps() -> impl Iterator<Item = (u32, Step)> {
    let mut random = Random(0x9E37_79B9_7F4A_7C15);
    (0..20_000).map(move |_| {
        let (id, number) = (random.id(), random.number(32) as u32);
        let step = match random.next() % 31 {
            0 => Step::SpanBegin,
            1 => Step::Span(number),
            2 => Step::Instant,
            3 => Step::Signed((number as i32).wrapping_mul(if id % 2 == 0 { 1 } else { -1 })),
            4 => Step::Float(number as f32),
            5 => Step::Bool(number % 2 == 0),
            6 => Step::Text(number as usize % TEXT.len()),
            7 => Step::Handler,
            8 => Step::Interrupt(number as u16),
            9 => Step::Poll(id),
            10..13 => Step::Exit,
            13 => Step::Idle(number % 2 == 0),
            14 | 15 => Step::Switch(id),
            16 => Step::Ready(id),
            17 => Step::Suspend(id),
            18 => Step::End(id),
            19 => Step::Priority(id, number as u8),
            20 => Step::Inherit(id, number as u8),
            21 => Step::Wait(Wait::Event),
            22 => Step::Wait(Wait::Delay),
            23 => Step::Wait(Wait::Receive(id)),
            24 => Step::Wait(Wait::Send(id)),
            25 => Step::Wait(Wait::Mutex(id)),
            26 => Step::Send(id, number % 300),
            27 => Step::Receive(id, number % 3),
            28 => Step::Lock(id),
            29 => Step::Unlock(id),
            _ => Step::StageEnd,
        };
        (random.number(24) as u32, step)
    })
}

impl Step {
    pub(crate) fn record(self) {
        match self {
            Self::SpanBegin => core::mem::forget(span!("bare")),
            Self::Span(value) => drop(span!("with a value", value)),
            Self::Instant => instant!("instant"),
            Self::Signed(value) => instant!("signed", value),
            Self::Float(value) => counter!("float", value),
            Self::Bool(value) => instant!("bool", value),
            Self::Text(length) => instant!("text", text = &TEXT[..length]),
            Self::Handler => core::mem::forget(interrupt!("handler")),
            Self::Interrupt(number) => tracecore::interrupt_enter(number),
            Self::Poll(task) => rtos::task_enter(task),
            Self::Exit => tracecore::interrupt_exit(),
            Self::Idle(true) => tracecore::idle_begin(),
            Self::Idle(false) => tracecore::idle_end(),
            Self::Switch(task) => tracecore::task_switch(task),
            Self::Ready(task) => tracecore::task_ready(task),
            Self::Suspend(task) => rtos::task_suspend(task),
            Self::End(task) => rtos::task_end(task),
            Self::Priority(task, priority) => rtos::task_priority(task, priority),
            Self::Inherit(task, priority) => rtos::task_inherit(task, priority),
            Self::Wait(wait) => rtos::task_wait(wait),
            Self::Send(queue, level) => rtos::queue_send(queue, level),
            Self::Receive(queue, level) => rtos::queue_receive(queue, level),
            Self::Lock(mutex) => rtos::mutex_lock(mutex),
            Self::Unlock(mutex) => rtos::mutex_unlock(mutex),
            Self::StageEnd => tracecore::boot::end_stage(),
        }
    }
}
