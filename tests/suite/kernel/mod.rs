//! A seeded kernel with its own books drives the real recorder. It shares no code with the host.
//!
//! `KERNEL_SEEDS` says how many seeds each test tries, and `KERNEL_FIRST_SEED` where it begins.

mod actions;
mod audit;
mod books;
mod chains;
mod contention;
mod gates;
mod hooks;
mod state;

use audit::Audit;
use books::Books;
use chains::Auditor;
use fastrand::Rng;
use harness::alone::in_own_process;
use harness::decoding::{decode, options, warns};
use harness::frames;
use harness::target::{SCRIPT, Script, advance, miss, on_core};
use hooks::Hook;
use state::{Design, Kernel};
use tracecore::clock::ClockSpec;
use tracecore::{Class, Schedule};
use tracehost::{Format, Summary};

/// What keeps events from the host.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Hindrance {
    None,
    /// The rings have room for all that it leaves in them.
    LaggingDrain,
    FullRings,
    LostPackets,
    LateCapture,
    EarlyEnd,
    Schedule,
    FlightRecorder,
    /// These are switched on and off at random.
    Switches(&'static [Class]),
}

struct Outcome {
    books: Books,
    summary: Summary,
    timeline: Vec<u8>,
}

fn design(random: &mut Rng, missing: Option<Hook>) -> Design {
    Design {
        cores: random.usize(1..=4),
        switches_in_trap: random.bool(),
        moves_tasks: random.u8(..4) > 0,
        has_polls: random.bool(),
        missing,
    }
}

/// Each core's counter stands still while it sleeps. The reference is as fine, so times stay exact.
const PAIRED: Script = Script {
    describe: |spec| ClockSpec::stops_in_sleep(spec).per_core(),
    reference: Some((1_000_000_000, 48)),
    ..SCRIPT
};

fn simulate(design: Design, hindrance: Hindrance, random: &mut Rng) -> Option<Outcome> {
    simulate_on(SCRIPT, design, hindrance, random)
}

/// `None` if too little arrived to be decoded.
fn simulate_on(
    script: Script,
    design: Design,
    hindrance: Hindrance,
    random: &mut Rng,
) -> Option<Outcome> {
    let stops_in_sleep = script.reference.is_some();
    let bytes = match hindrance {
        Hindrance::LaggingDrain | Hindrance::Switches(_) => 1 << 20,
        Hindrance::FullRings => 512,
        _ => 4096,
    };
    let overwrites = hindrance == Hindrance::FlightRecorder;
    let mut target = Script { cores: design.cores, bytes, overwrites, ..script }.start();
    for core in 1..design.cores {
        on_core(core);
        tracecore::start_core();
    }
    let mut kernel = Kernel::boot(design);
    let mut schedule = Schedule::record(random.u32(1..4)).wait(2).warm_up(random.u32(..2));
    let mut stalled_for = 0;
    let steps = random.u32(200..2000);
    for number in 0..30_000 {
        // A missing hook shows only once what it should have told of has happened a few times.
        if number >= steps && (design.missing.is_none() || kernel.omissions.get() >= 30) {
            break;
        }
        let (step, core) = (random.u64(1..200), random.usize(..design.cores));
        // A sleep of one tick would be within what the reference can tell.
        let step = if stops_in_sleep { step + 1 } else { step };
        advance(step);
        for asleep in (0..design.cores).filter(|&core| stops_in_sleep && kernel.is_asleep(core)) {
            miss(asleep, step);
        }
        kernel.pass_time(step);
        on_core(core);
        // Until a task has been seen to move, a pause is taken to hide only its own core's.
        let may_pause = core == 0 && (kernel.has_moved_a_task || !design.moves_tasks);
        if hindrance == Hindrance::Schedule && may_pause && random.u8(..20) == 0 {
            schedule.step();
        }
        if let Hindrance::Switches(classes) = hindrance
            && random.u8(..50) == 0
        {
            let class = classes[random.usize(..classes.len())];
            if class.is_enabled() { class.disable() } else { class.enable() }
        }
        kernel.act(core, random);
        let may_stall = matches!(hindrance, Hindrance::LaggingDrain | Hindrance::FullRings);
        match stalled_for {
            _ if overwrites => {}
            0 if may_stall && random.u8(..100) == 0 => stalled_for = random.u32(..400),
            0 => _ = target.drain(),
            _ => stalled_for -= 1,
        }
    }
    let capture =
        if overwrites { target.image() } else { carry(&target.flush(), hindrance, random) };
    let mut options = options();
    options.explain.push("*".into());
    let decoded = decode([&capture[..]], options, Format::Chrome);
    assert!(decoded.is_ok() || loses_packets(hindrance), "{:?}", decoded.err());
    let (summary, timeline) = decoded.ok()?;
    // Of a core that has no packet in it, a capture can say nothing.
    let has_every_core = summary.runs.first()?.cores.len() == design.cores;
    has_every_core.then(|| Outcome { books: kernel.close_books(), summary, timeline })
}

fn loses_packets(hindrance: Hindrance) -> bool {
    matches!(hindrance, Hindrance::LostPackets | Hindrance::LateCapture | Hindrance::EarlyEnd)
}

fn carry(capture: &[u8], hindrance: Hindrance, random: &mut Rng) -> Vec<u8> {
    let mut frames = frames::split(capture);
    let cut = random.usize(..=frames.len() / 2);
    match hindrance {
        Hindrance::LostPackets => frames.retain(|_| random.u8(..10) > 0),
        Hindrance::LateCapture => _ = frames.drain(..cut),
        Hindrance::EarlyEnd => frames.truncate(frames.len() - cut),
        _ => {}
    }
    frames.concat()
}

/// Each test ends with floors a little under what the usual seeds give, which notice if it stops comparing.
fn for_each_seed(mut test: impl FnMut(&mut Rng) -> Audit) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = setting("KERNEL_FIRST_SEED", 0);
    let seeds = first..first + setting("KERNEL_SEEDS", 300);
    let fault = |seed| Some(format!("seed {seed}: {}", test(&mut Rng::with_seed(seed)).err()?));
    let faults: Vec<_> = seeds.filter_map(fault).collect();
    assert!(faults.is_empty(), "{} seeds failed:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn with_no_loss_every_figure_equals_the_books() {
    let (mut intervals, mut links) = (0, [0; 3]);
    for_each_seed(|random| {
        let design = design(random, None);
        let hindrance = if random.bool() { Hindrance::None } else { Hindrance::LaggingDrain };
        let Outcome { books, summary, timeline } = simulate(design, hindrance, random).unwrap();
        let about = |fault| format!("{design:?}: {fault}");
        if summary.inconclusive {
            return Err(about(format!("{:?}", summary.warnings)));
        }
        intervals += audit::intervals_are_true(&books, &timeline, false).map_err(about)?;
        let (lives, run) = (&books.lives, &summary.runs[0]);
        Auditor { lives, run, has_gaps: false, links: &mut links }.audit().map_err(about)?;
        audit::exactly(&books, &summary.runs[0]).map_err(about)
    });
    println!("{intervals} intervals compared, and by depth {links:?} links of chains");
    assert!(intervals > 100_000 && links[0] > 1500 && links[1] > 350 && links[2] > 30);
}

#[test]
fn with_loss_each_figure_is_exact_or_a_bound_and_no_interval_is_invented() {
    use Hindrance::*;
    let (mut intervals, mut links) = (0, [0; 3]);
    for_each_seed(|random| {
        let design = design(random, Option::None);
        let all = [FullRings, LostPackets, LateCapture, EarlyEnd, Schedule, FlightRecorder];
        let hindrance = random.choice(all).unwrap();
        let Some(Outcome { books, summary, timeline }) = simulate(design, hindrance, random) else {
            return Ok(());
        };
        let about = |fault| format!("{design:?}, {hindrance:?}: {fault}");
        if warns(&summary, "missing_hook") || warns(&summary, "clock_skew") {
            return Err(about(format!("a false alarm in {:?}", summary.warnings)));
        }
        intervals += audit::intervals_are_true(&books, &timeline, true).map_err(about)?;
        let (lives, run) = (&books.lives, &summary.runs[0]);
        Auditor { lives, run, has_gaps: true, links: &mut links }.audit().map_err(about)?;
        audit::loads_and_spans_hold(&books, &summary.runs[0]).map_err(about)?;
        audit::activations_hold(&books, &summary.runs[0]).map_err(about)
    });
    println!("{intervals} intervals compared, and by depth {links:?} links of chains");
    assert!(intervals > 80_000 && links[0] > 900 && links[1] > 220 && links[2] > 18);
}

#[test]
fn classes_that_are_switched_at_any_moment_raise_no_false_alarm_and_invent_nothing() {
    use Class::*;
    const OF_OBJECTS: &[Class] = &[Queues, Locks, Spinlocks];
    in_own_process(|| {
        for_each_seed(|random| {
            let design = design(random, None);
            let classes = random
                .choice([OF_OBJECTS, &[Scheduler], &[Interrupts], &[Scheduler, Interrupts]])
                .unwrap();
            let outcome = simulate(design, Hindrance::Switches(classes), random);
            classes.iter().for_each(|class| class.enable());
            let Outcome { books, summary, timeline } = outcome.unwrap();
            let about = |fault| format!("{design:?}, {classes:?}: {fault}");
            if warns(&summary, "missing_hook") || warns(&summary, "clock_skew") {
                return Err(about(format!("a false alarm in {:?}", summary.warnings)));
            }
            // Without the other two, time is given to whatever is seen to run, as the warning says.
            if classes != OF_OBJECTS {
                return Ok(());
            }
            audit::intervals_are_true(&books, &timeline, false).map_err(about)?;
            audit::exactly(&books, &summary.runs[0]).map_err(about)
        })
    });
}

#[test]
fn a_paired_clock_that_stops_in_sleep_keeps_the_books_with_loss_and_with_overwriting() {
    use Hindrance::*;
    let (mut runs, mut periods) = (0, 0);
    for_each_seed(|random| {
        let mut design = design(random, Option::None);
        // A poll that a deferred switch has left looks to the recorder like a core at work.
        design.has_polls &= design.switches_in_trap;
        let all = [LaggingDrain, FullRings, LostPackets, LateCapture, EarlyEnd, FlightRecorder];
        let hindrance = random.choice(all).unwrap();
        let Some(Outcome { books, summary, .. }) = simulate_on(PAIRED, design, hindrance, random)
        else {
            return Ok(());
        };
        let (about, run) =
            (|fault| format!("{design:?}, {hindrance:?}: {fault}"), &summary.runs[0]);
        // A core may have had no pair in what is left of its events.
        let is_aligned = run.clock.as_ref().is_some_and(|clock| clock.uncertainty_ns.is_some());
        let false_alarms = ["missing_hook", "clock_skew", "clock_rate", "clock_stops_in_sleep"];
        if !is_aligned && design.cores > 1 {
            let is_told = ["cores_not_aligned", "clock_stops_in_sleep"]
                .iter()
                .any(|code| warns(&summary, code));
            return if is_told { Ok(()) } else { Err(about("no word of the clock".into())) };
        }
        if is_aligned && false_alarms.iter().any(|code| warns(&summary, code)) {
            return Err(about(format!("a false alarm in {:?}", summary.warnings)));
        }
        runs += u64::from(is_aligned);
        periods += run.timing.iter().flat_map(|own| &own.period).map(|own| own.count).sum::<u64>();
        audit::loads_and_spans_hold(&books, run).map_err(about)?;
        audit::activations_hold(&books, run).map_err(about)
    });
    println!("{runs} runs were aligned, with {periods} periods");
    assert!(runs > 270 && periods > 42_000);
}

#[test]
fn with_a_hook_missing_the_result_is_right_or_says_that_it_is_not() {
    let mut noticed = 0;
    for_each_seed(|random| {
        let hook = random.choice(hooks::ALL).unwrap();
        let design = design(random, Some(hook));
        let Outcome { books, summary, .. } = simulate(design, Hindrance::None, random).unwrap();
        // Either warning says that the load is not known.
        let is_told = (hook == Hook::IdleBegin && warns(&summary, "no_idle"))
            || (hook == Hook::Switch && warns(&summary, "work_while_idle"));
        if (summary.inconclusive && warns(&summary, "missing_hook")) || is_told {
            noticed += 1;
            return Ok(());
        }
        let about = |fault| format!("{design:?}: {fault}");
        audit::loads_and_spans_hold(&books, &summary.runs[0]).map_err(about)?;
        // With no word of waits or of ends, an activation is defined otherwise.
        if matches!(hook, Hook::Wait | Hook::End) {
            return Ok(());
        }
        audit::activations_hold(&books, &summary.runs[0]).map_err(about)
    });
    println!("{noticed} missing hooks were named");
    assert!(noticed > 190);
}
