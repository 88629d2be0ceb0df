//! Random firmware on the real recorder, and a model of what it did that shares no code with the decoder.

use fastrand::Rng;
use harness::target::{SCRIPT, Script, advance, on_core};
use tracecore::{Span, counter, instant, span};

/// An event as `jsonl` must give it: its time, its kind, a site's name, and its value.
pub(super) type Claim = (u64, &'static str, &'static str, Option<u64>);

/// One boot.
pub(super) struct Boot {
    /// No two boots of a capture have the same.
    pub(super) hz: u64,
    pub(super) cores: Vec<Core>,
    /// Each finished span's name and length.
    pub(super) spans: Vec<(&'static str, u64)>,
    pub(super) capture: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Core {
    pub(super) attempted: Vec<Claim>,
    /// From each of these times on, it is idle or it is not.
    idling: Vec<(u64, bool)>,
    open: Vec<Open>,
}

enum Open {
    Span(Span, &'static str, u64),
    Interrupt,
    Idle,
}

impl Boot {
    /// `number` is its place in the capture.
    pub(super) fn run(number: usize, random: &mut Rng) -> Self {
        let rates = [1_000_000_000, 48_000_000, 32_768, 168_000_001];
        let periods = [1 << 16, 64_000, 1 << 24, 168_000_000, 1 << 32, 5_000_000_000, 0];
        let period = Some(periods[random.usize(..periods.len())]).filter(|&period| period != 0);
        let script = Script {
            hz: rates[random.usize(..rates.len())] + number as u64 * 7,
            period,
            counts_down: random.bool(),
            // Close to the wrap. Boots are told apart by where the counter starts.
            first: Some(period.unwrap_or(0).wrapping_sub(100 + number as u64)),
            cores: random.usize(1..=3),
            bytes: random.choice([512, 512, 4096]).unwrap(),
            ..SCRIPT
        };
        let mut target = script.start();
        let mut boot =
            Self { hz: script.hz, cores: Vec::new(), spans: Vec::new(), capture: Vec::new() };
        for core in 0..script.cores {
            on_core(core);
            tracecore::start_core();
            boot.cores.push(Core::default());
        }
        let longest_wait = script.period.unwrap_or(1 << 34) / 4;
        let (mut ticks, mut stalled_for, stalls) = (0, 0, random.bool());
        for serial in 0..random.u64(50..600) {
            for _ in 0..if random.u8(..40) == 0 { random.u8(1..12) } else { 0 } {
                ticks += pass_time(random.u64(..longest_wait), script.cores);
            }
            ticks += pass_time(random.u64(..300), script.cores);
            let now = (u128::from(ticks) * 1_000_000_000 / u128::from(script.hz)) as u64;
            boot.step(random.usize(..script.cores), now, serial, random);
            match stalled_for {
                0 if stalls && random.u8(..100) == 0 => stalled_for = random.u32(..200),
                0 => _ = target.drain(),
                _ => stalled_for -= 1,
            }
        }
        boot.cores.iter_mut().flat_map(|core| core.open.drain(..)).for_each(std::mem::forget);
        boot.capture = target.flush();
        boot
    }

    fn step(&mut self, number: usize, now: u64, serial: u64, random: &mut Rng) {
        on_core(number);
        let core = &mut self.cores[number];
        let is_asleep = matches!(core.open.last(), Some(Open::Idle));
        let (kind, name, value) = match random.u8(..10) {
            0..=3 if !core.open.is_empty() => match core.open.pop().unwrap() {
                Open::Span(span, name, begin) => {
                    drop(span);
                    self.spans.push((name, now - begin));
                    ("span_end", name, None)
                }
                Open::Interrupt => {
                    tracecore::interrupt_exit();
                    ("interrupt_exit", "", None)
                }
                Open::Idle => {
                    tracecore::idle_end();
                    ("idle_end", "", None)
                }
            },
            choice if (choice == 4 && core.open.len() < 8) || is_asleep => {
                tracecore::interrupt_enter(core.open.len() as u16);
                core.open.push(Open::Interrupt);
                ("interrupt_enter", "", None)
            }
            0 | 1 => {
                tracecore::task_switch(number as u64 * 10 + random.u64(1..4));
                ("task_switch", "", None)
            }
            2 | 3 => {
                tracecore::idle_begin();
                core.open.push(Open::Idle);
                ("idle_begin", "", None)
            }
            5 | 6 => {
                core.open.push(Open::Span(span!("bare"), "bare", now));
                ("span_begin", "bare", None)
            }
            7 => {
                core.open.push(Open::Span(span!("valued", value = serial as u32), "valued", now));
                ("span_begin", "valued", Some(serial))
            }
            8 => {
                counter!("counter", serial);
                ("counter", "counter", Some(serial))
            }
            _ => {
                instant!(
                    "long",
                    value = serial,
                    text = &"text of any length"[random.usize(..18)..]
                );
                ("instant", "long", Some(serial))
            }
        };
        core.attempted.push((now, kind, name, value));
        core.idling.push((now, matches!(core.open.last(), Some(Open::Idle))));
    }
}

/// Each core looks at the clock, as firmware must to miss no wrap.
fn pass_time(ticks: u64, cores: usize) -> u64 {
    advance(ticks);
    for core in 0..cores {
        on_core(core);
        tracecore::heartbeat();
    }
    ticks
}

impl Core {
    /// How long it was idle between two times.
    pub(super) fn idle_ns(&self, from: u64, to: u64) -> u64 {
        let ends = self.idling.iter().skip(1).map(|&(time, _)| time).chain([u64::MAX]);
        let idle = self.idling.iter().zip(ends).filter(|((_, is_idle), _)| *is_idle);
        idle.map(|(&(begin, _), end)| end.clamp(from, to) - begin.clamp(from, to)).sum()
    }
}
