//! The functions of `core/include/tracecore.h`, which describes each.

use crate::bind::sites::Site;
use crate::clock::Rate;
use crate::record::context::record_name;
use crate::record::span::{record, record_one, span_edge, span_edge_one};
use crate::rtos::{self, Wait};
use crate::{Argument, DEFAULT, Drain, Progress};
use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char, c_int, c_void};
use embedded_io::{ErrorKind, ErrorType, Write, WriteReady};
use tracecore_wire::edge;
use tracecore_wire::metadata::Name;

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) $(-> $result)? $body
    )*};
}

/// A span's site, or null if its beginning was not recorded.
type OpenSpan = Option<&'static Site>;
type Writer = unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, length: usize) -> usize;
const WRITE_FAILED: usize = usize::MAX;
const WAIT_DELAY: c_int = 1;
const WAIT_RECEIVE: c_int = 2;
const WAIT_SEND: c_int = 3;
const WAIT_MUTEX: c_int = 4;

export! {
    fn tracecore_start(hz: u64) {
        crate::start();
        crate::record::run::set_first_rate(Rate::hz(hz));
    }
    fn tracecore_start_core() { crate::start_core() }
    fn tracecore_heartbeat() { crate::heartbeat() }
    fn tracecore_set_rate(hz: u64) { crate::set_rate(Rate::hz(hz)) }
    fn tracecore_enable(enabled: bool) { if enabled { DEFAULT.enable() } else { DEFAULT.disable() } }

    fn tracecore_edge_(tag: usize) { span_edge(tag as u32) }
    fn tracecore_begin_value_(site: &'static Site, value: i64) -> OpenSpan {
        enabled(site).inspect(|site| span_edge_one(site.tag(edge::BEGIN), &value))
    }
    fn tracecore_instant_(site: &'static Site) {
        enabled(site).inspect(|site| record(site.tag(edge::INSTANT)));
    }
    fn tracecore_instant_value_(site: &'static Site, value: i64) { point(site, edge::INSTANT, &value) }
    fn tracecore_counter_(site: &'static Site, value: i64) { point(site, edge::COUNTER, &value) }
    fn tracecore_counter_float_(site: &'static Site, value: f32) { point(site, edge::COUNTER, &value) }

    fn tracecore_interrupt_enter(number: u16) { crate::interrupt_enter(number) }
    fn tracecore_interrupt_exit() { crate::interrupt_exit() }
    fn tracecore_idle_begin() { crate::idle_begin() }
    fn tracecore_idle_end() { crate::idle_end() }

    fn tracecore_task_switch(task: usize) { crate::task_switch(task as u64) }
    fn tracecore_task_switch_now(task: usize) { crate::task_switch_now(task as u64) }
    fn tracecore_task_ready(task: usize) { crate::task_ready(task as u64) }
    fn tracecore_task_suspend(task: usize) { rtos::task_suspend(task as u64) }
    fn tracecore_task_end(task: usize) { rtos::task_end(task as u64) }
    fn tracecore_task_priority(task: usize, priority: u8) { rtos::task_priority(task as u64, priority) }
    fn tracecore_task_inherit(task: usize, priority: u8) { rtos::task_inherit(task as u64, priority) }
    fn tracecore_task_wait(reason: c_int, object: usize) {
        rtos::task_wait(match reason {
            WAIT_DELAY => Wait::Delay,
            WAIT_RECEIVE => Wait::Receive(object as u64),
            WAIT_SEND => Wait::Send(object as u64),
            WAIT_MUTEX => Wait::Mutex(object as u64),
            _ if object == 0 => Wait::Event,
            _ => Wait::EventOf(object as u64),
        });
    }
    fn tracecore_queue_send(queue: usize, level: u32) { rtos::queue_send(queue as u64, level) }
    fn tracecore_queue_receive(queue: usize, level: u32) { rtos::queue_receive(queue as u64, level) }
    fn tracecore_mutex_lock(mutex: usize) { rtos::mutex_lock(mutex as u64) }
    fn tracecore_mutex_unlock(mutex: usize) { rtos::mutex_unlock(mutex as u64) }

    fn tracecore_name_task(task: usize, name: *const c_char) { name_it(Name::TASK, task, name) }
    fn tracecore_name_object(object: usize, name: *const c_char) { name_it(Name::OBJECT, object, name) }
    fn tracecore_name_interrupt(number: u16, name: *const c_char) {
        name_it(Name::INTERRUPT, number.into(), name)
    }

    fn tracecore_poll(write: Writer, context: *mut c_void) -> c_int {
        // SAFETY: the header lets one context at a time drain.
        match unsafe { DRAIN.get() }.map(|drain| drain.poll(&mut Link { write, context, waits: false })) {
            Some(Ok(Progress::Idle)) => 0,
            Some(Ok(Progress::Sent)) => 1,
            Some(Ok(Progress::Blocked)) => 2,
            Some(Ok(Progress::Stalled)) => 3,
            Some(Err(_)) | None => 4,
        }
    }
    fn tracecore_flush(write: Writer, context: *mut c_void) -> bool {
        // SAFETY: as above.
        unsafe { DRAIN.get() }.is_some_and(|drain| drain.flush(&mut Link { write, context, waits: true }).is_ok())
    }
}

#[cfg(cortex_m)]
export! {
    fn tracecore_trace_all_interrupts() -> bool { super::interrupts::trace_all().is_ok() }
    fn tracecore_trace_interrupts(numbers: *const i16, count: usize) -> bool {
        // SAFETY: the header asks for `count` numbers.
        let numbers = if count == 0 { &[] } else { unsafe { core::slice::from_raw_parts(numbers, count) } };
        super::interrupts::trace_only(numbers).is_ok()
    }
}

#[inline(always)]
fn enabled(site: &'static Site) -> Option<&'static Site> {
    DEFAULT.is_enabled().then_some(site)
}

#[inline(always)]
fn point(site: &'static Site, edge: u32, value: &impl Argument) {
    enabled(site).inspect(|site| record_one(site.tag(edge), value));
}

fn name_it(subject: u8, id: usize, name: *const c_char) {
    if !name.is_null() {
        // SAFETY: the header asks for a string.
        record_name(subject, id as u64, unsafe { CStr::from_ptr(name) }.to_bytes());
    }
}

struct SharedDrain(UnsafeCell<Option<Drain>>);

// SAFETY: `get` has its callers take turns.
unsafe impl Sync for SharedDrain {}

static DRAIN: SharedDrain = SharedDrain(UnsafeCell::new(None));

impl SharedDrain {
    /// `None` if Rust code has taken the drain.
    ///
    /// # Safety
    ///
    /// No other context uses the result of another call meanwhile.
    #[allow(clippy::mut_from_ref)]
    unsafe fn get(&self) -> Option<&mut Drain> {
        // SAFETY: the caller's.
        let drain = unsafe { &mut *self.0.get() };
        if drain.is_none() {
            *drain = Drain::take();
        }
        drain.as_mut()
    }
}

struct Link {
    write: Writer,
    context: *mut c_void,
    /// Whether it tries again while nothing is taken.
    waits: bool,
}

impl ErrorType for Link {
    type Error = ErrorKind;
}

impl WriteReady for Link {
    fn write_ready(&mut self) -> Result<bool, Self::Error> {
        Ok(true)
    }
}

impl Write for Link {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Self::Error> {
        loop {
            // SAFETY: the application gave the two together.
            let taken = unsafe { (self.write)(self.context, bytes.as_ptr(), bytes.len()) };
            if taken == WRITE_FAILED {
                return Err(ErrorKind::Other);
            }
            if taken != 0 || !self.waits {
                return Ok(taken.min(bytes.len()));
            }
        }
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
