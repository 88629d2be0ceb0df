//! Blame, windows, overhead and filters, on a scripted clock.

use harness::decoding::{decode, load, options, run, run_with, span, summary, timing, warns};
use harness::target::{SCRIPT, Script, advance, on_core};
use tracecore::rtos::{self, Wait};
use tracecore::{Domain, idle, instant, interrupt, span, task_ready, task_switch};
use tracehost::{Format, Instance, Options, PartKind};

fn parts(instance: &Instance) -> Vec<(PartKind, &str, u64, u64)> {
    assert_eq!(instance.parts.iter().map(|part| part.ns).sum::<u64>(), instance.duration_ns);
    instance.parts.iter().map(|part| (part.kind, &*part.name, part.ns, part.count)).collect()
}

fn handler(ticks: u64) {
    let _interrupt = interrupt!("handler");
    advance(ticks);
}

#[test]
fn the_worst_instances_are_split_into_own_code_children_preemption_and_waiting() {
    let target = SCRIPT.start();
    rtos::name_object(9, "lock");
    for stretch in [1, 3, 1, 2, 1] {
        task_switch(1);
        let parent = span!("parent");
        advance(5);
        for _ in 0..2 {
            let _child = span!("child");
            let _grandchild = span!("grandchild");
            advance(10);
            handler(7 * stretch);
        }
        task_switch(2);
        advance(30);
        task_switch(1);
        rtos::task_wait(Wait::Mutex(9));
        task_switch(2);
        // While it is blocked, this takes nothing from it.
        handler(100);
        task_ready(1);
        advance(4);
        task_switch(1);
        idle(|| handler(11));
        drop(parent);
    }
    let capture = target.flush();
    let run = run_with(&capture, |options| options.explain.push("par*".into()));
    let worst = &timing(&run, "parent").worst;
    assert_eq!(
        worst.iter().map(|own| (own.start_ns, own.duration_ns)).collect::<Vec<_>>(),
        [(184, 212), (580, 198), (0, 184)]
    );
    assert_eq!(
        parts(&worst[0]),
        [
            (PartKind::Own, "", 5, 1),
            (PartKind::Child, "child", 20, 2),
            (PartKind::Waiting, "blocked on lock", 100, 1),
            (PartKind::Preempted, "handler", 42, 2),
            (PartKind::Preempted, "task 2", 30, 1),
            (PartKind::Behind, "task 2", 4, 1),
            (PartKind::Waiting, "", 11, 1)
        ]
    );
    assert_eq!(
        (&*worst[0].from, &*worst[0].to, timing(&run, "child").worst.len()),
        ("162ns", "418ns", 0)
    );

    let mut misspelt = options();
    misspelt.explain.push("parnet".into());
    assert!(
        decode([&capture[..]], misspelt, Format::Json)
            .unwrap_err()
            .to_string()
            .contains("Did you mean `parent`?")
    );
}

#[test]
fn a_starved_task_is_told_behind_whom_it_waited_even_through_a_filter() {
    let target = SCRIPT.start();
    rtos::task_enter(2);
    advance(100);
    task_ready(1);
    advance(300);
    handler(20);
    rtos::task_exit();
    rtos::task_enter(1);
    advance(5);
    rtos::task_exit();
    let run = run_with(&target.flush(), |options| {
        (options.explain, options.filter.contexts) = (vec!["task 1".into()], vec!["task 1".into()])
    });
    assert_eq!(
        parts(&timing(&run, "task 1").worst[0]),
        [
            (PartKind::Own, "", 5, 1),
            (PartKind::Behind, "task 2", 300, 1),
            (PartKind::Behind, "handler", 20, 1)
        ]
    );
}

/// A span of each length in each 100 ns, on core 0. Core 1 sleeps through it all.
fn periods(lengths: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let mut target = Script { cores: 2, ..SCRIPT }.start();
    on_core(1);
    tracecore::idle_begin();
    on_core(0);
    for length in lengths {
        let guard = span!("step");
        advance(length);
        drop(guard);
        idle(|| advance(100 - length));
        target.drain();
    }
    target.flush()
}

#[test]
fn windows_add_up_to_the_run_and_tell_the_busiest_and_the_end_of_the_warm_up() {
    let capture = periods(
        [60; 10]
            .into_iter()
            .chain([90; 10])
            .chain([40; 10])
            .chain([20, 21].repeat(25))
            .chain([80; 5]),
    );
    let run = run_with(&capture, |options| options.window_ns = Some(1000));
    let windows = run.windows.as_ref().unwrap();
    let busy: Vec<_> = windows.list.iter().map(|window| window.cores[0].busy_ns).collect();
    assert_eq!(busy, [600, 900, 400, 205, 205, 205, 205, 205, 400]);
    assert!(windows.list.iter().all(|window| window.cores[1].idle_ns == window.duration_ns));
    assert_eq!(
        (windows.busiest.as_ref().unwrap().start_ns, windows.steady_from_ns),
        (1000, Some(3000))
    );
    let step = &windows.list[3].spans[0];
    assert_eq!([step.count, step.total_ns, step.min_ns, step.max_ns], [10, 205, 20, 21]);

    let mut options = options();
    (options.window_ns, options.from_ns, options.to_ns) = (Some(1000), Some(1500), Some(2500));
    let csv = String::from_utf8(decode([&capture[..]], options, Format::Csv).unwrap().1).unwrap();
    let rows: Vec<_> = csv.lines().skip(1).collect();
    assert_eq!(
        rows,
        [
            "0,1500,1000,core,core 0,650,350,0,,,,,,,,,",
            "0,1500,1000,core,core 1,0,1000,0,,,,,,,,,",
            "0,1500,1000,span,step,,,,10,650,40,40,90,90,,,"
        ]
    );

    for drifting in [periods((0..80).map(|step| 10 + step)), periods([20; 25])] {
        assert_eq!(
            run_with(&drifting, |options| options.window_ns = Some(1000))
                .windows
                .unwrap()
                .steady_from_ns,
            None
        );
    }
}

#[test]
fn windows_of_any_length_account_for_every_nanosecond_and_span() {
    let mut random = fastrand::Rng::with_seed(7);
    let capture = periods((0..200).map(|_| random.u64(..=100)));
    for length in [7, 100, 333, 20_000, 1 << 40] {
        let run = run_with(&capture, |options| options.window_ns = Some(length));
        let list = &run.windows.as_ref().unwrap().list;
        let sum = |figure: &dyn Fn(&tracehost::WindowFigures) -> u64| {
            list.iter().map(figure).sum::<u64>()
        };
        assert_eq!(
            [
                sum(&|own| own.cores[0].busy_ns),
                sum(&|own| own.cores[0].idle_ns),
                sum(&|own| own.cores[0].unknown_ns)
            ],
            load(&run, 0)
        );
        assert_eq!(
            (
                sum(&|own| own.spans.iter().map(|span| span.count).sum()),
                sum(&|own| own.duration_ns)
            ),
            (200, 20_000)
        );
    }
}

#[test]
fn the_measured_cost_of_an_event_gives_the_overhead_and_warns_of_a_short_span() {
    // Reading the clock is all that takes time.
    let target = Script { step: 10, first: Some(0), ..SCRIPT }.start();
    tracecore::measure_overhead!();
    for length in [5, 5000] {
        let _long = span!("long");
        advance(length);
        drop(span!("short"));
    }
    let capture = target.flush();
    let summary = summary(&capture);
    let (measured, overhead) = (&summary.runs[0], summary.runs[0].overhead.as_ref().unwrap());
    assert_eq!((overhead.event_ns, overhead.share), (10.0, 400.0 / measured.duration_ns as f64));
    assert_eq!(
        (span(measured, "short").overhead_ns, span(measured, "long").overhead_ns),
        (Some(20), Some(60))
    );
    let warning = summary.warnings.iter().find(|warning| warning.code == "overhead").unwrap();
    assert!(warning.message.contains("100% of `short`") && !warning.message.contains("`long`"));
    assert!(run(&periods([10])).overhead.is_none());
}

#[test]
fn each_filter_applies_to_every_output_and_changes_no_figure() {
    static NET: Domain = Domain::new();
    let target = Script { cores: 2, ..SCRIPT }.start();
    let outer = span!("outer");
    advance(10);
    let inner = span!(domain: NET, "receive");
    advance(20);
    let interrupt = interrupt!("handler");
    let handling = span!("handling");
    advance(5);
    drop((handling, interrupt, inner, outer));
    on_core(1);
    instant!("marker");
    let elsewhere = span!("elsewhere");
    advance(1);
    drop(elsewhere);
    let capture = target.flush();

    type Choose = fn(&mut Options);
    let cases: [(Choose, &str); 4] = [
        (|options| options.filter.names.push("rec*e".into()), "receive"),
        (|options| options.filter.domains.push("net".into()), "receive"),
        (|options| options.filter.contexts.push("handler".into()), "handling"),
        (|options| options.filter.cores.push("1".into()), "elsewhere"),
    ];
    for (choose, kept) in cases {
        let filtered = run_with(&capture, choose);
        assert_eq!(filtered.spans, [span(&run(&capture), kept).clone()]);
        assert_eq!(filtered.covered_ns, filtered.spans[0].total_ns);
        load(&filtered, 0);
        // A folded stack keeps its outer frames, and the report's script has words of its own.
        let is_plain = |format: &Format| !matches!(format, Format::Folded | Format::Html);
        for format in harness::decoding::FORMATS.into_iter().filter(is_plain) {
            let mut options = options();
            choose(&mut options);
            let output =
                String::from_utf8_lossy(&decode([&capture[..]], options, format).unwrap().1)
                    .into_owned();
            let shown = ["outer", "receive", "handling", "elsewhere"]
                .into_iter()
                .filter(|name| output.contains(name));
            assert!(shown.eq([kept]), "{format:?} for {kept}");
        }
    }
    let mut options = options();
    options.filter.names.push("nothing".into());
    assert!(warns(&decode([&capture[..]], options, Format::Json).unwrap().0, "no_match"));
}

#[test]
fn windows_begin_at_from_however_much_later_the_next_event_comes() {
    let target = SCRIPT.start();
    tracecore::idle(|| advance(10_000));
    advance(1000);
    let run = run_with(&target.flush(), |options| {
        (options.from_ns, options.window_ns) = (Some(2000), Some(3000));
    });
    let windows = run.windows.unwrap().list;
    let loads: Vec<_> = windows.iter().map(|own| (own.start_ns, own.cores[0].idle_ns)).collect();
    assert_eq!(loads, [(2000, 3000), (5000, 3000), (8000, 2000)]);
}

#[test]
fn a_devices_run_with_no_event_does_not_turn_its_time_back() {
    let target = SCRIPT.start();
    advance(1000);
    tracecore::instant!("first run");
    let empty = tracecore_wire::PacketHeader { run: 1 << 20, ..Default::default() };
    let capture = [target.flush_with_names(), harness::frames::build(&empty, &[])].concat();
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("a"), capture).unwrap();
    let json = crate::cli::tracehost(folder.path(), "decode a a --format json").1;
    let summary: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!(summary["runs"][0]["cores"][0]["busy_ns"], 1000);
}
