//! Where the time goes: loads, and each span's wall, net and self time.

use harness::decoding::{decode, load, options, run, run_time, span, summary, text, warns};
use harness::target::{SCRIPT, Script, advance, on_core};
use tracecore::{idle, instant, interrupt, span, task_switch};
use tracehost::Format;

/// 1,000 ns: a parent with a child that a handler preempts, and then sleep with another handler.
fn period() {
    let parent = span!("parent");
    advance(100);
    let child = span!("child");
    advance(20);
    handler(50);
    advance(30);
    drop(child);
    advance(100);
    drop(parent);
    idle(|| {
        advance(400);
        handler(50);
        advance(250);
    });
}

fn handler(ticks: u64) {
    let _interrupt = interrupt!("handler");
    advance(ticks);
}

#[test]
fn time_splits_into_wall_net_and_self() {
    let target = SCRIPT.start();
    (0..10).for_each(|_| period());
    let capture = target.flush();
    let run = run(&capture);
    assert_eq!(load(&run, 0), [3500, 6500, 0]);
    assert_eq!((run_time(&run, "main"), run_time(&run, "handler")), (2500, 1000));
    let times =
        |name| [span(&run, name).total_ns, span(&run, name).net_ns, span(&run, name).self_ns];
    assert_eq!((times("parent"), times("child")), ([3000, 2500, 2000], [1000, 500, 500]));
    assert_eq!(
        text(&capture, Format::Folded),
        "handler 1000\nmain;parent 2000\nmain;parent;child 500\n"
    );
}

#[test]
fn a_window_clips_the_load_and_leaves_cut_spans_out() {
    let target = SCRIPT.start();
    (0..10).for_each(|_| period());
    let mut options = options();
    (options.from_ns, options.to_ns) = (Some(2250), Some(5050));
    let run = &decode([&target.flush()[..]], options, Format::Json).unwrap().0.runs[0];
    assert_eq!((run.start_ns, load(run, 0)), (2250, [50 + 50 + 700 + 50, 1950, 0]));
    let (parent, child) = (span(run, "parent"), span(run, "child"));
    assert_eq!(
        [parent.count, parent.incomplete, parent.total_ns, child.count, child.incomplete],
        [2, 2, 600, 2, 0]
    );
}

#[test]
fn a_handler_that_finds_nothing_to_do_does_not_make_the_preempted_task_idle() {
    let target = SCRIPT.start();
    task_switch(1);
    advance(40);
    handler(10);
    advance(50);
    let run = run(&target.flush());
    assert_eq!(
        (load(&run, 0), run_time(&run, "task 1"), run_time(&run, "handler")),
        ([100, 0, 0], 90, 10)
    );
}

#[test]
fn a_span_stays_with_its_task_through_switches_and_across_cores() {
    let target = Script { cores: 2, ..SCRIPT }.start();
    let (wide_id, other) = (0xFFFF_FFC0_8000_1000, 2);
    tracecore::name_task(wide_id, "mover");
    task_switch(wide_id);
    let guard = span!("moving");
    advance(10);
    task_switch(other);
    advance(100);
    on_core(1);
    task_switch(wide_id);
    advance(5);
    drop(guard);
    let run = run(&target.flush());
    let moving = span(&run, "moving");
    assert_eq!((moving.total_ns, moving.net_ns, run_time(&run, "mover")), (115, 15, 15));
    assert_eq!((load(&run, 0), load(&run, 1)), ([115, 0, 0], [5, 0, 110]));
}

#[test]
fn any_one_missing_edge_makes_only_its_own_span_incomplete() {
    use tracecore::__private::record;
    // Guards cannot skip an edge, so these are the bare sites "a" and "b".
    let sites = [
        tracecore::__site!(0xF262_5226, "0,1,97,0,0,0,0", b"\0\x01a\0\0\0\0"),
        tracecore::__site!(0xB5C2_28F6, "0,1,98,0,0,0,0", b"\0\x01b\0\0\0\0"),
    ];
    let edges = [(0, 0), (1, 0), (1, 1), (1, 0), (1, 1), (0, 1)].repeat(2);
    for missing in 0..edges.len() {
        let target = SCRIPT.start();
        for (index, &(site, edge)) in edges.iter().enumerate() {
            if index != missing {
                record(sites[site].tag(edge));
            }
            advance(10);
        }
        let run = run(&target.flush());
        for (site, (name, count, length)) in [("a", 2, 50), ("b", 4, 10)].into_iter().enumerate() {
            let (span, hit) = (span(&run, name), u64::from(edges[missing].0 == site));
            assert_eq!(
                [span.count, span.incomplete, span.min_ns, span.max_ns],
                [count - hit, hit, length, length],
                "without edge {missing}"
            );
        }
    }
}

#[test]
fn a_gap_is_unknown_time_and_the_span_round_it_is_incomplete_once() {
    let mut target = Script { bytes: 512, ..SCRIPT }.start();
    let guard = span!("round the gap");
    advance(100);
    (0..300).for_each(|_| instant!("flood"));
    let interrupt = interrupt!("entry lost");
    advance(500);
    target.drain();
    instant!("resumed");
    advance(30);
    drop(interrupt);
    advance(7);
    drop(guard);
    let summary = summary(&target.flush());
    let run = &summary.runs[0];
    assert_eq!(
        (load(run, 0), run_time(run, "main"), run_time(run, "unknown context")),
        ([137, 0, 500], 107, 30)
    );
    assert_eq!((span(run, "round the gap").count, span(run, "round the gap").incomplete), (0, 1));
    assert!(
        summary.inconclusive && warns(&summary, "dropped") && run.events + run.loss.dropped == 305
    );
}

#[test]
fn an_exit_with_no_entry_changes_nothing() {
    let target = SCRIPT.start();
    tracecore::interrupt_exit();
    tracecore::name_interrupt(33, "UART");
    advance(10);
    tracecore::interrupt_enter(33);
    advance(5);
    tracecore::interrupt_exit();
    advance(10);
    let run = run(&target.flush());
    assert_eq!((run_time(&run, "main"), run_time(&run, "UART")), (20, 5));
}

#[test]
fn a_span_in_an_untraced_handler_during_sleep_gets_a_warning() {
    let target = SCRIPT.start();
    idle(|| drop(span!("untraced")));
    assert!(warns(&summary(&target.flush()), "work_while_idle"));
}

#[test]
fn percentiles_are_within_their_stated_bound() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut lengths: Vec<_> =
        (0..1000).map(|_| random.u64(1..1 << 30) >> random.u32(..20)).collect();
    let target = Script { period: None, bytes: 1 << 20, ..SCRIPT }.start();
    for &length in &lengths {
        let _span = span!("varied");
        advance(length);
    }
    lengths.sort_unstable();
    let run = run(&target.flush());
    let varied = span(&run, "varied");
    assert_eq!(
        [varied.min_ns, varied.max_ns, varied.total_ns],
        [lengths[0], lengths[999], lengths.iter().sum()]
    );
    for (reported, exact) in [(varied.p50_ns, lengths[499]), (varied.p99_ns, lengths[989])] {
        assert!(reported.abs_diff(exact) * 2000 <= exact, "{reported} for {exact}");
    }
}
