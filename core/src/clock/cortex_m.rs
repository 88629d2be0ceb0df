//! The counters inside a Cortex-M core as clocks: the DWT's cycle counter, and SysTick. Both need privileged mode.

use super::systick_count::{self, Registers};
use super::{Clock, ClockSpec, IsTimer, Rate, Timer};
use core::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

const SYSTICK_CONTROL: usize = 0xE000_E010;
const SYSTICK_RELOAD: usize = 0xE000_E014;
const SYSTICK_COUNT: usize = 0xE000_E018;
const INTERRUPT_STATE: usize = 0xE000_ED04;

fn read(register: usize) -> u32 {
    // SAFETY: this module names only registers of the core's own, whose reads change nothing.
    unsafe { (register as *const u32).read_volatile() }
}

fn write(register: usize, value: u32) {
    // SAFETY: as for `read`; the writes only start a counter.
    unsafe { (register as *mut u32).write_volatile(value) }
}

/// The 32-bit cycle counter of a Cortex-M3 or later. Starting to trace switches it on.
///
/// It stops in sleep: see [`Paired`](super::Paired). If it is absent, or a debugger switches it
/// off as it detaches, the host says so.
#[cfg(cortex_m_mainline)]
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Dwt(Timer);

#[cfg(cortex_m_mainline)]
impl Dwt {
    /// On a core that runs at `hz`. 0 stands for [`Rate::UNKNOWN`].
    pub const fn new(hz: u64) -> Self {
        Self(Timer {
            register: 0xE000_1004,
            spec: ClockSpec::new("DWT", Rate::hz(hz)).bits(32).per_core().stops_in_sleep(),
        })
    }
}

#[cfg(cortex_m_mainline)]
impl Clock for Dwt {
    const IS_TIMER: Option<IsTimer<Self>> = IsTimer::YES;

    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.0.spec
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        self.0.read()
    }

    fn start(&self) {
        const DEMCR: usize = 0xE000_EDFC;
        const DWT_CONTROL: usize = 0xE000_1000;
        const DWT_LOCK: usize = 0xE000_1FB0;
        // Set TRCENA to power the DWT, unlock its registers, and set CYCCNTENA.
        write(DEMCR, read(DEMCR) | 1 << 24);
        write(DWT_LOCK, 0xC5AC_CE55);
        write(DWT_CONTROL, read(DWT_CONTROL) | 1);
    }

    /// The DWT's control register may claim a counter that is not there, so this watches whether the count moves.
    #[inline]
    fn is_running(&self) -> bool {
        super::moves(self)
    }
}

/// SysTick, when nothing else uses it. Starting to trace lets it run free over its 24 bits.
///
/// It wraps often, every 262 ms at 64 MHz: see [`heartbeat`](crate::heartbeat).
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct SysTick(Timer);

impl SysTick {
    /// On a core that runs at `hz`. 0 stands for [`Rate::UNKNOWN`].
    pub const fn new(hz: u64) -> Self {
        Self(Timer {
            register: SYSTICK_COUNT,
            spec: ClockSpec::new("SysTick", Rate::hz(hz)).bits(24).counts_down().per_core(),
        })
    }

    /// For a chip on which it stands still in `wfi`, such as an nRF52 or an i.MX RT.
    #[must_use]
    pub const fn stops_in_sleep(self) -> Self {
        Self(Timer { spec: self.0.spec.stops_in_sleep(), ..self.0 })
    }
}

impl Clock for SysTick {
    const IS_TIMER: Option<IsTimer<Self>> = IsTimer::YES;

    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        self.0.spec
    }

    #[inline(always)]
    fn read(&self) -> u64 {
        self.0.read()
    }

    fn start(&self) {
        write(SYSTICK_RELOAD, 0xFF_FFFF);
        write(SYSTICK_COUNT, 0);
        // ENABLE and CLKSOURCE (the core's clock), with no interrupt.
        write(SYSTICK_CONTROL, 0b101);
        // Wait for the first reload. Until then the register reads 0, which for a down-counter is the end of a
        // period, so a run that started now would begin with a wrap.
        (0..1000).find(|_| read(SYSTICK_COUNT) != 0);
    }
}

/// SysTick, when an RTOS owns it. This clock changes none of its registers, and leaves
/// COUNTFLAG alone. It serves one core. Tickless idle reprograms SysTick, and the host then says
/// that the times are wrong.
#[derive(Clone, Copy, Debug)]
pub struct SharedSysTick {
    hz: u32,
    period: u32,
    stops_in_sleep: bool,
}

/// How many times SysTick has wrapped. Only `SharedSysTick::tick` writes it, in the SysTick handler.
static PERIODS: AtomicU32 = AtomicU32::new(0);
/// The low 32 bits of a recent result of `read`, by which a later read notices that it is a period short. Any reader
/// writes it.
static RECENT: AtomicU32 = AtomicU32::new(0);
/// Set by any reader that finds that SysTick's reload value no longer matches the configured period.
static WAS_REPROGRAMMED: AtomicBool = AtomicBool::new(false);

impl SharedSysTick {
    /// SysTick counts at `hz`, and interrupts `tick_hz` times a second.
    ///
    /// # Panics
    ///
    /// Unless that makes a period of 2 to 2^24 counts. In a constant, that is a compile error.
    pub const fn new(hz: u32, tick_hz: u32) -> Self {
        let Some(period @ 2..=0x100_0000) = hz.checked_div(tick_hz) else {
            panic!("tracecore: SysTick's period, `hz / tick_hz`, must be from 2 to 2^24");
        };
        Self { hz, period, stops_in_sleep: false }
    }

    /// As [`SysTick::stops_in_sleep`].
    #[must_use]
    pub const fn stops_in_sleep(self) -> Self {
        Self { stops_in_sleep: true, ..self }
    }

    /// Call this first in the SysTick handler, before anything records.
    #[inline]
    pub fn tick(&self) {
        PERIODS.store(PERIODS.load(Relaxed).wrapping_add(1), Relaxed);
        self.read();
    }
}

impl Clock for SharedSysTick {
    #[inline(always)]
    fn spec(&self) -> ClockSpec {
        let spec = ClockSpec::new("SysTick", Rate::hz(self.hz.into())).per_core();
        ClockSpec {
            period: u64::from(self.period) << 32,
            stops_in_sleep: self.stops_in_sleep,
            ..spec
        }
    }

    #[inline]
    fn read(&self) -> u64 {
        let recent = RECENT.load(Relaxed);
        let registers = loop {
            let periods = PERIODS.load(Relaxed);
            let (first, pending, second) =
                (read(SYSTICK_COUNT), read(INTERRUPT_STATE) & 1 << 26 != 0, read(SYSTICK_COUNT));
            if PERIODS.load(Relaxed) == periods {
                break Registers { periods, first, pending, second };
            }
        };
        let count = systick_count::count(self.period, registers, recent);
        RECENT.store(count as u32, Relaxed);
        // The reload value means nothing until the RTOS has enabled SysTick. The count reads 0 until then, so a
        // count of 0 skips the check.
        if read(SYSTICK_RELOAD) != self.period - 1 && registers.second != 0 {
            WAS_REPROGRAMMED.store(true, Relaxed);
        }
        count
    }

    #[inline]
    fn is_running(&self) -> bool {
        !WAS_REPROGRAMMED.load(Relaxed)
    }
}
