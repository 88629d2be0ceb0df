//! A kernel's questions: user or kernel, hot code, masked interrupts, the callers of locks, and what firmware took.

use crate::model::started;
use crate::verdicts::{FAIL, INCONCLUSIVE, PASS};
use harness::alone::in_own_process;
use harness::cli::tracehost;
use harness::decoding::{decode, load, run, span, summary, warns};
use harness::frames;
use harness::programs::Recording;
use harness::target::{SCRIPT, Script, advance, on_core};
use std::fs;
use tempfile::TempDir;
use tracecore::rtos::{self, Wait};
use tracecore::{
    Class, idle, interrupt, interrupts_off, interrupts_on, name_task, profile, span, task_ready,
    task_switch_now,
};
use tracehost::{Elf, Format, Run};
use xtask::examples::{self, Example};

const ROOMY: Script = Script { bytes: 1 << 20, ..SCRIPT };

/// The one of `list` that has this `name`.
macro_rules! named {
    ($list:expr, $name:expr) => {
        $list.iter().find(|own| own.name == $name).unwrap_or_else(|| panic!("{:#?}", $list))
    };
}

/// The samples in user mode of one program.
fn samples_of(run: &Run, image: &str) -> u64 {
    let own = run.profile.iter().filter(|own| own.name.starts_with(&format!("{image}: ")));
    own.map(|own| own.self_samples).sum()
}

/// What the trace has for a count of the kernel's books.
fn counted(run: &Run, tally: &str) -> u64 {
    let call = |name: &str| named!(run.system_calls, format!("riscv64_kernel::calls::{name}"));
    match tally {
        "traps" => {
            let timers = run.timing.iter().filter(|own| own.name == "timer");
            timers.map(|own| own.response.as_ref().unwrap().count).sum()
        }
        "wake-ups" => run.timing.iter().flat_map(|own| &own.latency).map(|own| own.count).sum(),
        "reads" => call("read").count,
        "failed-reads" => call("read").failures,
        "execs" => call("exec").count,
        // `init` ends too, with no call.
        "exits" => call("exit").incomplete + 1,
        "code-faults" => named!(run.exceptions, "instruction page fault").count,
        "data-faults" => named!(run.exceptions, "store page fault").count,
        "sh-samples" => samples_of(run, "sh"),
        "cc-samples" => samples_of(run, "cc"),
        "late-samples" => run.profile.iter().map(|own| own.late_samples).sum(),
        _ => panic!("{tally} is not known"),
    }
}

/// What the trace has for a hart's account in those books.
fn spent(run: &Run, hart: usize, account: &str) -> u64 {
    let (core, name) = (&run.cores[hart], account.trim_end_matches("-user"));
    let own = run.contexts.iter().filter(|own| own.core == core.name && own.name == name);
    match account {
        "idle" => core.idle_ns,
        _ if account.ends_with("-user") => own.map(|own| own.user_ns).sum(),
        _ => own.map(|own| own.run_ns - own.user_ns).sum(),
    }
}

/// The books have a count, and then the least and the most that the total and the longest can be.
fn assert_within(found: [u64; 3], books: &[u64]) {
    let [count, total, longest] = found;
    let is_right = count == books[0]
        && (books[1]..=books[2]).contains(&total)
        && (books[3]..=books[4]).contains(&longest);
    assert!(is_right, "{found:?} for {books:?}");
}

#[test]
fn a_kernel_on_three_harts_decodes_to_its_own_books() {
    let recording = Recording::of("riscv64-kernel");
    let (summary, screen) = recording.decode(Format::Summary);
    let run = &summary.runs[0];
    assert!(summary.warnings.is_empty() && run.closed, "{:?}", summary.warnings);
    let (mut compared, mut masked) = (0, [0; 5]);
    for line in &run.console {
        let words: Vec<_> = line.split(' ').collect();
        let numbers: Vec<u64> = words.iter().filter_map(|word| word.parse().ok()).collect();
        match words[..] {
            ["count", "moves", _] => assert!(numbers[0] > 20, "{line}"),
            // The books look at the timer a few instructions before interrupts come on.
            ["count", tally @ ("sh-samples" | "cc-samples" | "late-samples"), _] => {
                let found = counted(run, tally);
                assert!(found.abs_diff(numbers[0]) <= 2 && found >= 5, "{found} for {line}");
            }
            ["count", tally, _] => {
                assert_eq!(counted(run, tally), numbers[0], "{line}");
                assert!(numbers[0] >= 10, "{line} says little");
            }
            ["time", _, account, ..] => {
                let [hart, least, most] = numbers[..] else { panic!("{line}") };
                let time = spent(run, hart as usize, account);
                assert!((least..=most).contains(&time), "{time} for {line}");
                assert!(account != "cc-user" || most - least < time / 20, "{line} says little");
            }
            ["masked", ..] => {
                (0..3).for_each(|sum| masked[sum] += numbers[sum]);
                (3..5).for_each(|longest| masked[longest] = numbers[longest].max(masked[longest]));
            }
            ["waits", name, ..] => {
                let lock = named!(run.locks, name);
                assert_within([lock.contended, lock.wait_ns, lock.max_wait_ns], &numbers);
            }
            ["holds", name, ..] => {
                let lock = named!(run.locks, name);
                assert_within([lock.count, lock.hold_ns, lock.max_hold_ns], &numbers);
            }
            _ => continue,
        }
        compared += 1;
    }
    assert_eq!(compared, 12 + 3 * 8 + 3 + 4);

    assert!(run.locks.iter().map(|lock| lock.contended).sum::<u64>() > 2, "no hart has to wait");

    let stretches = || run.interrupts_off.iter();
    let count = stretches().map(|own| own.count).sum();
    let total = stretches().map(|own| own.total_ns).sum();
    assert_within([count, total, stretches().map(|own| own.max_ns).max().unwrap()], &masked);

    let callers = &named!(run.locks, "disk").callers;
    for (function, tally) in [("read", "reads"), ("exec", "execs")] {
        let caller = named!(callers, format!("riscv64_kernel::calls::{function}"));
        assert_eq!(caller.usage.count, counted(run, tally));
        assert_eq!(source_line(caller.source.as_deref()), "DISK.lock();");
    }
    let in_read = named!(run.interrupts_off, "riscv64_kernel::calls::read");
    assert_eq!(source_line(in_read.source.as_deref()), "mask();");

    let screen = String::from_utf8(screen).unwrap();
    assert!(screen.lines().count() < 110 && screen.contains("all cores: cc ×40"), "{screen}");
    let timers = run.timing.iter().filter(|own| own.name == "timer");
    let mut cores: Vec<_> = timers.map(|own| own.core.as_deref().unwrap()).collect();
    cores.sort_unstable();
    assert_eq!(cores, ["core 0", "core 1", "core 2"]);
}

/// The text at `file:line` of an example.
fn source_line(source: Option<&str>) -> String {
    let (file, line) = source.unwrap().split_once(':').unwrap();
    let text = fs::read_to_string(xtask::paths::firmware().join(file)).unwrap();
    text.lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().trim().into()
}

#[test]
fn programs_at_the_same_addresses_are_named_each_from_its_own_elf() {
    let recording = Recording::of("riscv64-kernel");
    let with = |files: &[(&str, &str)]| {
        let mut options = tracehost::Options::default();
        for (label, file) in files {
            let contents = fs::read(recording.elf.with_file_name(file)).unwrap();
            options.elves.push(Elf::parse(label, contents).unwrap());
        }
        decode([&fs::read(&recording.capture).unwrap()[..]], options, Format::Json).unwrap().0
    };
    let kernel = ("kernel", "firmware.elf");
    let whole = with(&[("user/_cc", "cc.elf"), ("user/_sh", "sh.elf"), kernel]);
    let has = |summary: &tracehost::Summary, name: &str| {
        summary.runs[0].profile.iter().any(|own| own.name == name)
    };
    assert!(has(&whole, "cc: cc::compile") && has(&whole, "sh: sh::parse"));
    assert!(has(&whole, "riscv64_kernel::calls::read") && whole.warnings.is_empty());

    let misnamed = with(&[kernel, ("cc", "cc.elf"), ("ls", "sh.elf")]);
    assert!(has(&misnamed, "cc: cc::compile") && !has(&misnamed, "sh: sh::parse"));
    assert_eq!(samples_of(&misnamed.runs[0], "sh"), samples_of(&whole.runs[0], "sh"));
    let [warning] = &misnamed.warnings[..] else { panic!("{:?}", misnamed.warnings) };
    assert!(warning.code == "unused_elf" && warning.message.contains("of ls."), "{warning:?}");
}

#[test]
fn an_elf_in_which_no_handler_begins_at_a_calls_address_names_nothing() {
    let capture = |offset| {
        let target = SCRIPT.start();
        rtos::system_call_enter(round_of_traps as fn() as usize + offset);
        rtos::system_call_exit(0);
        target.flush()
    };
    assert!(run(&capture(0)).system_calls[0].name.ends_with("round_of_traps"));
    let shifted = summary(&capture(4));
    assert!(warns(&shifted, "other_build"));
    assert!(shifted.runs[0].system_calls[0].name.starts_with("system call 0x"));
}

#[test]
fn an_image_follows_exec_and_ends_with_its_task() {
    let target = SCRIPT.start();
    name_task(1, "worker");
    task_switch_now(1);
    let sample = |times| (0..times).for_each(|_| profile::sample_user(0x1e));
    sample(1);
    rtos::name_image(1, "sh");
    sample(2);
    rtos::name_image(1, "cc");
    sample(3);
    rtos::task_end(1);
    task_switch_now(0);
    name_task(1, "heir");
    task_switch_now(1);
    sample(4);
    let run = run(&target.flush());
    assert_eq!(["worker", "sh", "cc", "heir"].map(|image| samples_of(&run, image)), [1, 2, 3, 4]);
}

/// `sh` computes for 100, takes a fault of 7, and then blocks for 1,000 in a call that takes 30 and fails.
fn round_of_traps() {
    rtos::enter_user();
    advance(60);
    rtos::enter_kernel();
    rtos::exception_enter(15, 0xbeef);
    advance(7);
    rtos::exception_exit();
    rtos::enter_user();
    advance(40);
    rtos::enter_kernel();
    rtos::system_call_enter(5);
    advance(20);
    rtos::task_wait(Wait::Delay);
    task_switch_now(0);
    idle(|| advance(1000));
    task_ready(1);
    task_switch_now(1);
    advance(10);
    rtos::system_call_exit(-2);
}

#[test]
fn a_tasks_time_is_split_by_mode_and_its_traps_have_their_results() {
    let target = ROOMY.start();
    name_task(1, "sh");
    task_switch_now(1);
    (0..10).for_each(|_| round_of_traps());
    rtos::system_call_enter(5);
    rtos::system_call_exit(-4096);
    let run = run(&target.flush());
    let sh = named!(run.contexts, "sh");
    assert_eq!([sh.run_ns, sh.user_ns, run.cores[0].user_ns], [1370, 1000, 1000]);
    let ([call], [fault]) = (&run.system_calls[..], &run.exceptions[..]) else { panic!("{run:?}") };
    assert_eq!([call.count, call.failures, call.net_ns, call.total_ns], [11, 10, 300, 10_300]);
    assert_eq!((fault.count, fault.total_ns, fault.address), (10, 70, Some(0xbeef)));
}

#[test]
fn a_handler_that_interrupts_user_mode_is_the_kernels_time() {
    let target = SCRIPT.start();
    name_task(1, "sh");
    task_switch_now(1);
    rtos::enter_user();
    advance(100);
    {
        let _handler = interrupt!("timer");
        advance(9);
    }
    advance(50);
    rtos::enter_kernel();
    let run = run(&target.flush());
    assert_eq!([run.cores[0].busy_ns, run.cores[0].user_ns], [159, 150]);
}

/// Caller `0x100` masks for 84 on one core, and its task is then away for 6,700. Another masks for 5, and sleeps meanwhile.
fn masking_across_a_switch() -> Vec<u8> {
    let target = started(Script { cores: 2, ..SCRIPT });
    name_task(1, "reader");
    task_switch_now(1);
    interrupts_off(0x100);
    advance(80);
    task_switch_now(0);
    advance(4);
    interrupts_on();
    interrupts_off(0x200);
    advance(2);
    idle(|| advance(6700));
    advance(3);
    interrupts_on();
    on_core(1);
    task_switch_now(1);
    // Nothing says when this core masked them.
    interrupts_on();
    target.flush()
}

#[test]
fn the_time_with_interrupts_off_belongs_to_the_core_and_leaves_out_its_sleep() {
    let capture = masking_across_a_switch();
    let stretches = run(&capture).interrupts_off;
    let figures = Vec::from_iter(stretches.iter().map(|own| (own.count, own.total_ns, own.max_ns)));
    assert_eq!(figures, [(1, 84, 84), (2, 5, 3)]);
    assert!(stretches[0].core == "core 0" && !warns(&summary(&capture), "missing_hook"));
}

fn check(capture: &[u8], budget: &str) -> i32 {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("run.trace"), capture).unwrap();
    fs::write(folder.path().join("budget.toml"), budget).unwrap();
    let (code, stdout, stderr) = tracehost(folder.path(), "check run.trace --budget budget.toml");
    println!("{budget}\n{stdout}{stderr}");
    code
}

#[test]
fn a_budget_limits_the_time_with_interrupts_off_even_if_they_never_come_on() {
    let capture = masking_across_a_switch();
    assert_eq!(check(&capture, "[interrupts_off]\nmax = '84ns'"), PASS);
    assert_eq!(check(&capture, "[interrupts_off]\nmax = '83ns'"), FAIL);
    let brief = &run(&capture).interrupts_off[1].name;
    assert_eq!(check(&capture, &format!("[interrupts_off.'{brief}']\nmax = '3ns'")), PASS);
    assert_eq!(check(&capture, &format!("[interrupts_off.'{brief}']\nmax = '2ns'")), FAIL);

    let target = SCRIPT.start();
    interrupts_off(0x100);
    advance(5000);
    assert_eq!(check(&target.flush(), "[interrupts_off]\nmax = '1us'"), FAIL);
    assert_eq!(check(&SCRIPT.start().flush(), "[interrupts_off]\nmax = '1us'"), INCONCLUSIVE);
}

#[test]
fn a_stretch_whose_end_was_not_recorded_has_no_length() {
    let target = SCRIPT.start();
    interrupts_off(0x100);
    advance(1000);
    interrupts_off(0x100);
    advance(10);
    interrupts_on();
    let capture = target.flush();
    assert!(warns(&summary(&capture), "missing_hook"));
    assert_eq!(run(&capture).interrupts_off[0].total_ns, 10);

    let mut target = ROOMY.start();
    for _ in 0..3000 {
        interrupts_off(0x100);
        advance(10);
        interrupts_on();
        advance(500);
    }
    target.send_all();
    let capture = target.flush();
    let mut kept = frames::split(&capture);
    (1..=4).rev().for_each(|fifth| _ = kept.remove(fifth * kept.len() / 5));
    let stretches = &run(&kept.concat()).interrupts_off[0];
    assert!((1000..3000).contains(&stretches.count), "{stretches:?}");
    assert_eq!([stretches.max_ns, stretches.total_ns], [10, 10 * stretches.count]);
}

#[test]
fn a_sample_that_waited_for_interrupts_goes_to_the_caller_that_masked_them() {
    #[inline(never)]
    fn unmask() -> usize {
        let here = tracecore::caller();
        interrupts_on();
        here
    }
    let target = SCRIPT.start();
    // The core sleeps or not, and then the sample comes so long after the unmasking, and so far from it.
    let cases = [(false, 100, 8), (false, 100, -16), (false, 50_000, 8), (false, 100, 900)];
    for (sleeps, delay, distance) in cases.into_iter().chain([(true, 100, 8)]) {
        interrupts_off(0x100);
        advance(100_000);
        if sleeps {
            idle(|| advance(100_000));
        }
        let here = unmask();
        advance(delay);
        tracecore::sample(here.wrapping_add_signed(distance));
    }
    // Where a trap returns is known to the byte.
    for pc in [0x9000, 0x9002] {
        interrupts_off(0x100);
        advance(100_000);
        tracecore::interrupts_on_at(0x9000);
        rtos::enter_user();
        advance(100);
        rtos::enter_kernel();
        profile::sample_user(pc);
    }
    let run = run(&target.flush());
    let samples = |name: &str| {
        let own = named!(run.profile, name);
        [own.self_samples, own.late_samples]
    };
    assert_eq!([&*run.interrupts_off[0].name, "idle"].map(samples), [[3, 3], [1, 0]]);
    assert_eq!(run.profile.iter().map(|own| own.late_samples).sum::<u64>(), 3);
}

#[test]
fn waits_and_holds_are_told_apart_by_caller_and_by_lock() {
    let target = started(Script { cores: 2, ..SCRIPT });
    [7, 8].into_iter().for_each(|lock| rtos::name_object(lock, "proc"));
    rtos::spin_lock_from(7, 0x100);
    advance(10);
    on_core(1);
    rtos::spin_wait(7);
    advance(30);
    on_core(0);
    rtos::spin_unlock(7);
    on_core(1);
    rtos::spin_lock_from(7, 0x200);
    advance(5);
    rtos::spin_unlock(7);
    rtos::spin_lock_from(8, 0x100);
    advance(2);
    rtos::spin_unlock(8);
    // The caller before is not this one's.
    rtos::spin_lock(8);
    advance(1000);
    rtos::spin_unlock(8);
    let run = run(&target.flush());
    let lock = named!(run.locks, "proc");
    let figures = |usage: &tracehost::LockUsage| [usage.count, usage.wait_ns, usage.hold_ns];
    let callers = Vec::from_iter(lock.callers.iter().map(|own| figures(&own.usage)));
    assert_eq!(callers, [[1, 30, 5], [2, 0, 42]]);
    let instances = Vec::from_iter(lock.instances.iter().map(|own| (own.id, figures(&own.usage))));
    assert_eq!(instances, [(7, [2, 30, 45]), (8, [2, 0, 1002])]);
}

#[test]
fn each_of_a_kernels_classes_can_be_off_by_itself() {
    let capture_without = |class: Option<Class>| {
        class.inspect(|class| class.disable());
        let target = ROOMY.start();
        name_task(1, "sh");
        rtos::name_object(7, "list");
        task_switch_now(1);
        round_of_traps();
        interrupts_off(0x100);
        rtos::spin_lock_from(7, 0x100);
        advance(3);
        rtos::spin_unlock(7);
        interrupts_on();
        let capture = target.flush();
        class.inspect(|class| class.enable());
        capture
    };
    in_own_process(|| {
        let whole = run(&capture_without(None));
        let call = format!("[span.'{}']\nmax = '1ms'", whole.system_calls[0].name);
        for (class, events) in [(Class::Traps, 8), (Class::InterruptsOff, 2), (Class::Callers, 1)] {
            let capture = capture_without(Some(class));
            let run = run(&capture);
            assert_eq!((run.events + events, load(&run, 0)), (whole.events, [140, 1000, 0]));
            assert_eq!(named!(run.locks, "list").hold_ns, 3);
            let verdict = |needs| if class == needs { INCONCLUSIVE } else { PASS };
            assert_eq!(check(&capture, &call), verdict(Class::Traps));
            let masking = "[interrupts_off]\nmax = '1ms'";
            assert_eq!(check(&capture, masking), verdict(Class::InterruptsOff));
        }
    });
}

fn variant_of(name: &str, change: impl FnOnce(&mut Example)) -> Recording {
    let mut example = *examples::ALL.iter().find(|own| own.name == name).unwrap();
    change(&mut example);
    Recording::of_example(example)
}

#[test]
fn firmware_stays_on_the_kernels_timeline_and_its_traps_are_counted_exactly() {
    let strict = variant_of("riscv64-firmware", |own| own.first_stage = Some("strict-firmware"));
    for (recording, clock) in [(Recording::of("riscv64-firmware"), "cycle"), (strict, "time")] {
        let (summary, screen) = recording.decode(Format::Summary);
        let (run, screen) = (&summary.runs[0], String::from_utf8(screen).unwrap());
        assert!(!summary.inconclusive && screen.contains(&format!("clock: {clock}")), "{screen}");
        for (trap, counter) in [
            ("emulated counter read", "reads of time"),
            ("illegal instruction", "lines zeroed"),
            ("machine timer interrupt", "timer interrupts"),
            ("sbi_set_timer", "timers set"),
        ] {
            let books = named!(run.counters, counter).last.as_u64().unwrap();
            assert_eq!(named!(run.firmware, trap).count, books, "{trap}\n{screen}");
        }
        let reads = named!(run.firmware, "emulated counter read").count;
        assert!(reads > 50 * run.events, "the reads flood the ring:\n{screen}");

        let budget = format!("[firmware.'emulated counter read']\nmax_count = {}", reads - 1);
        assert_eq!(check(&fs::read(&recording.capture).unwrap(), &budget), FAIL);

        // Only the emulated instructions run inside that span.
        let (zeroing, emulation) =
            (span(run, "zero a page"), named!(run.firmware, "illegal instruction"));
        assert_eq!(zeroing.total_ns - zeroing.net_ns, emulation.total_ns);
        let recorded = run.firmware.iter().filter(|own| own.max_ns.is_some());
        assert_eq!(run.cores[0].firmware_ns, recorded.map(|own| own.total_ns).sum::<u64>());
    }
}

#[test]
fn a_cortex_ms_critical_sections_have_their_callers() {
    let masking = variant_of("critical-sections", |own| own.features = "masking");
    for recording in [Recording::of("critical-sections"), masking] {
        let summary = recording.decode(Format::Json).0;
        assert!(summary.warnings.is_empty(), "{:?}", summary.warnings);
        let [erase, push] = &summary.runs[0].interrupts_off[..] else { panic!("{summary:?}") };
        for (found, name, count, instructions) in
            [(erase, "erase_page", 4, 100_000), (push, "push_sample", 100, 1000)]
        {
            assert_eq!(
                (&*found.name, found.count),
                (&*format!("critical_sections::{name}"), count)
            );
            // An instruction takes 16 ns, and the two records take the rest.
            let beyond = (found.total_ns / count / 16).checked_sub(instructions);
            assert!(beyond.is_some_and(|beyond| beyond < 300), "{found:?}");
            assert!(source_line(found.source.as_deref()).starts_with("critical_section::with("));
        }
    }
}

/// One boot's luck moves the mean of each of its spans by up to 8%, far more than its instances differ.
fn noisy_boot(seed: u64, free_percent: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let luck = [(); 3].map(|()| random.u64(96..=104));
    let target = ROOMY.start();
    name_task(1, "sh");
    task_switch_now(1);
    for _ in 0..200 {
        let mut spend = |own: usize, percent: u64| advance(luck[own] * percent + random.u64(..50));
        let exit = span!("exit");
        spend(0, 30);
        {
            let _span = span!("close");
            spend(1, 50);
        }
        {
            let _span = span!("free");
            spend(2, free_percent);
        }
        drop(exit);
        idle(|| advance(20_000));
    }
    target.flush_with_names()
}

#[test]
fn several_captures_a_side_are_judged_by_their_spread() {
    let folder = TempDir::new().unwrap();
    let side = |first_seed: u64, free_percent| {
        let names = Vec::from_iter((first_seed..first_seed + 5).map(|seed| seed.to_string()));
        for (seed, name) in (first_seed..).zip(&names) {
            fs::write(folder.path().join(name), noisy_boot(seed, free_percent)).unwrap();
        }
        names.join(" ")
    };
    let diff = |sides: String| tracehost(folder.path(), &format!("diff {sides}"));
    let mut false_alarms = 0;
    for seed in (0..150).step_by(15) {
        let (old, same, slower) = (side(seed, 100), side(seed + 5, 100), side(seed + 10, 120));
        let (code, stdout, _) = diff(format!("--old {old} --new {same}"));
        assert_eq!(code, PASS, "{stdout}");
        let (code, stdout, _) = diff(format!("--old {old} --new {slower}"));
        let first = stdout.lines().nth(1).unwrap();
        assert!(code == FAIL && first.starts_with("SLOWER") && first.contains("free"), "{stdout}");
        assert!(stdout.contains("REGRESSION: span free is slower"), "{stdout}");
        false_alarms += u32::from(diff(format!("{seed} {}", seed + 5)).0 != PASS);
    }
    assert!(false_alarms > 0, "one capture a side would have done");
}
