//! Random workloads go through the real recorder, a faulty link and the real decoder.
//!
//! No event may be invented, no time may be wrong, and every event must be accounted for.

mod link;
mod workload;

use fastrand::Rng;
use harness::decoding::{decode, load, options, warns};
use link::Link;
use serde::Deserialize;
use tracehost::{Format, Run};
use workload::Boot;

#[derive(Deserialize)]
struct Line<'a> {
    run: usize,
    ts_ns: u64,
    core: &'a str,
    kind: &'a str,
    name: std::borrow::Cow<'a, str>,
    args: Args,
}

#[derive(Deserialize)]
struct Args {
    value: Option<u64>,
}

#[test]
fn a_faulty_link_invents_no_event_shifts_no_time_and_hides_no_loss() {
    let wanted = std::env::var("SIMULATED_FAULTS").map_or(10_000, |count| count.parse().unwrap());
    let (mut faults, mut captures, mut events) = (0, 0, 0);
    for seed in 0.. {
        let mut random = Rng::with_seed(seed);
        let boots: Vec<_> =
            (0..random.usize(1..=3)).map(|number| Boot::run(number, &mut random)).collect();
        for percent in [0, 3, 15, 30, 50] {
            let mut link = Link { percent, ..Link::default() };
            let delivered: Vec<_> =
                boots.iter().map(|boot| link.carry(&boot.capture, &mut random)).collect();
            let case = format!("seed {seed} at {percent}%");
            events += compare(&boots, &link, &delivered, &case);
            (faults, captures) = (faults + link.faults, captures + 1);
        }
        if faults >= wanted {
            break;
        }
    }
    println!("{faults} faults in {captures} captures; {events} events compared with the model");
    // There are about 14 for each fault. Far fewer would mean that most captures no longer decode.
    assert!(events > 12 * faults);
}

/// Returns how many events it compared.
fn compare(boots: &[Boot], link: &Link, delivered: &[u64], case: &str) -> u64 {
    let (summary, text) = match decode([&link.received[..]], options(), Format::Jsonl) {
        Ok(result) => result,
        Err(error) => {
            let causes = ["too short to hold", "no trace in", "too little of"];
            let is_fair = causes.iter().any(|cause| error.to_string().contains(cause));
            assert!(link.faults > 0 && is_fair, "{case}: {error}");
            return 0;
        }
    };
    let lines = serde_json::Deserializer::from_slice(&text).into_iter();
    let mut lines: Vec<Line> = lines.map(Result::unwrap).collect();
    lines.retain(|line| !["gap", "console"].contains(&line.kind));
    // Only for want of a rate may a whole packet be left out.
    let decoded: u64 = summary.runs.iter().map(|run| run.events).sum();
    let has_all = !warns(&summary, "no_setup");
    assert!(
        decoded == delivered.iter().sum::<u64>() || !has_all,
        "{case}: {decoded} of {delivered:?}"
    );
    assert_eq!(decoded, lines.len() as u64, "{case}");

    let mut later_boots = boots.iter();
    for (number, run) in summary.runs.iter().enumerate() {
        let Some(clock) = &run.clock else { continue };
        let boot = later_boots.find(|boot| boot.hz as f64 == clock.hz);
        let boot = boot.unwrap_or_else(|| panic!("{case}: run {number} never happened"));
        for (index, core) in boot.cores.iter().enumerate() {
            let (name, mut attempted) = (format!("core {index}"), core.attempted.iter());
            for line in lines.iter().filter(|line| line.run == number && line.core == name) {
                let happened = attempted.any(|&(time, kind, name, value)| {
                    (time, kind, value) == (line.ts_ns, line.kind, line.args.value)
                        && (name.is_empty() || name == line.name)
                });
                assert!(happened, "{case}: no {} happened at {}", line.kind, line.ts_ns);
            }
        }
        let attempted = boot.cores.iter().map(|core| core.attempted.len() as u64).sum();
        let accounted = run.events + run.loss.dropped + run.loss.in_transit;
        assert!(accounted <= attempted, "{case}: {accounted} events of {attempted}");
        assert!(accounted == attempted || !run.closed, "{case}: {accounted} events of {attempted}");
        assert!(run.events == accounted || summary.inconclusive, "{case}: loss with no warning");
        assert!(run.closed || link.faults > 0, "{case}");
        compare_figures(boot, run, link.faults == 0 && run.loss.dropped == 0, case);
    }
    decoded
}

/// With loss, some time is unknown and some spans are incomplete, but what is stated still holds.
fn compare_figures(boot: &Boot, run: &Run, is_whole: bool, case: &str) {
    let (from, to) = (run.start_ns as u64, run.start_ns as u64 + run.duration_ns);
    for (index, own) in run.cores.iter().enumerate() {
        let core = &boot.cores[own.name["core ".len()..].parse::<usize>().unwrap()];
        let ([busy, idle, unknown], truly_idle) = (load(run, index), core.idle_ns(from, to));
        assert!(idle <= truly_idle && busy <= run.duration_ns - truly_idle, "{case}: {own:?}");
        assert!(unknown == 0 || !is_whole, "{case}: {unknown} ns are unknown");
    }
    for span in run.spans.iter().filter(|span| span.count > 0 || is_whole) {
        let own = boot.spans.iter().filter(|(name, _)| *name == span.name);
        let lengths: Vec<_> = own.map(|&(_, length)| length).collect();
        let (stated, truth) =
            ((span.count, span.total_ns), (lengths.len() as u64, lengths.iter().sum()));
        assert!(stated.0 <= truth.0 && stated.1 <= truth.1, "{case}: {span:?}");
        assert!(stated == truth || !is_whole, "{case}: {span:?}");
        let extremes = [span.min_ns, span.max_ns];
        assert!(
            span.count == 0 || extremes.iter().all(|own| lengths.contains(own)),
            "{case}: {span:?}"
        );
    }
}
