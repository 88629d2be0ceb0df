//! Holds what the host says against the kernel's books. Each check returns the first difference.
//!
//! Two things cannot be known after a gap, and `docs/limits.md` says so: a name that was given in
//! it, and that a task comes back inside a trap or a poll, whose time then counts as the task's.

use super::books::{Account, Books, Interval, Running, Who};
use serde::Deserialize;
use std::collections::BTreeMap;
use tracehost::{Distribution, Run, Spread, SubjectKind, Timing};

pub(super) type Audit = Result<(), String>;

macro_rules! require {
    ($holds:expr, $($about:expr),+) => {
        if !$holds {
            return Err(format!("not {}, of {:?}", stringify!($holds), ($(&$about),+)));
        }
    };
}

/// With nothing missing, every figure equals the books.
pub(super) fn exactly(books: &Books, run: &Run) -> Audit {
    require!(run.duration_ns == books.now, run.duration_ns, books.now);
    for (core, &idle) in run.cores.iter().zip(&books.idle) {
        let stated = (core.busy_ns, core.idle_ns, core.unknown_ns);
        require!(stated == (books.now - idle, idle, 0), stated, idle);
    }
    let stated = run_times(run);
    require!(stated == books.run_times, stated, books.run_times);

    require!(run.spans.len() == books.spans.len(), run.spans);
    for span in &run.spans {
        let Account { finished, unfinished, .. } = &books.spans[span.name.as_str()];
        let sum = |figure: fn(&Interval) -> u64| finished.iter().map(figure).sum::<u64>();
        let totals = [sum(Interval::length), sum(|span| span.net), sum(|span| span.own)];
        require!([span.total_ns, span.net_ns, span.self_ns] == totals, span, totals);
        let cut = (unfinished.len() as u64, longest(unfinished));
        require!((span.incomplete, span.longest_incomplete_ns) == cut, span, cut);
    }
    let spans = books.spans.iter().map(|(name, account)| (("span", None, *name), account));
    let contexts = books.activations.iter();
    let contexts = contexts.map(|(who, own)| ((who.kind, Some(who.id), who.name.as_str()), own));
    for (subject, account) in spans.chain(contexts) {
        let is_its = |own: &&Timing| (own.kind.as_str(), own.id, own.name.as_str()) == subject;
        let timings: Vec<_> = run.timing.iter().filter(is_its).collect();
        for (figure, truth, stated) in figures(account, &timings) {
            let truth =
                (truth.len() as u64, truth.iter().min().copied(), truth.iter().max().copied());
            require!(stated.all() == truth, subject, figure, stated.all(), truth);
        }
        let bounds = timings.iter().filter_map(|own| own.response.as_ref());
        let bound = bounds.map(|response| response.unfinished_ns).max().unwrap_or(0);
        // Until a task has waited, a task that is off its core may have blocked without a word.
        let truth = longest(&account.unfinished);
        require!(bound == truth || (bound < truth && !books.has_had_a_wait), subject, bound, truth);
    }
    let stated = run.flows.first().map(|flow| (flow.count, flow.min_ns, flow.max_ns));
    let extremes = books.flows.iter().min().zip(books.flows.iter().max());
    let truth = extremes.map(|(&min, &max)| (books.flows.len() as u64, min, max));
    require!(stated.filter(|(count, ..)| *count > 0) == truth, stated, truth);
    Ok(())
}

/// With something missing, no time is given to what did not have it, and each span's figure is
/// that of a true instance or a lower bound.
pub(super) fn loads_and_spans_hold(books: &Books, run: &Run) -> Audit {
    for core in &run.cores {
        let idle = books.idle[number(&core.name)];
        require!(core.busy_ns + core.idle_ns + core.unknown_ns == run.duration_ns, core.name);
        // After a gap, a poll that a thread has left behind looks like work of an unknown context.
        let on_core = run.contexts.iter().filter(|own| own.core == core.name);
        let unknown = on_core.filter(|own| own.kind.as_str() == "unknown").map(|own| own.run_ns);
        let busy = core.busy_ns - unknown.sum::<u64>();
        require!(core.idle_ns <= idle && busy <= books.now - idle, core.name, idle);
    }
    let by_id = |times: &BTreeMap<(usize, Who), u64>| {
        let mut sums = BTreeMap::<_, u64>::new();
        for ((core, who), time) in times.iter().filter(|((_, who), _)| who.kind != "unknown") {
            *sums.entry((*core, who.kind, who.id)).or_default() += time;
        }
        sums
    };
    let mut truth = by_id(&books.run_times);
    for (carrier, time) in by_id(&books.carried_times) {
        *truth.entry(carrier).or_default() += time;
    }
    for (who, time) in by_id(&run_times(run)) {
        require!(Some(&time) <= truth.get(&who), who, time, truth.get(&who));
    }
    for timing in run.timing.iter().filter(|own| own.kind == SubjectKind::Span) {
        timing_holds(&[&books.spans[timing.name.as_str()]], timing)?;
    }
    for flow in run.flows.iter().filter(|flow| flow.count > 0) {
        require!([flow.min_ns, flow.max_ns].iter().all(|own| books.flows.contains(own)), flow);
    }
    Ok(())
}

/// The same for the activations of tasks and handlers.
pub(super) fn activations_hold(books: &Books, run: &Run) -> Audit {
    for timing in run.timing.iter().filter(|own| own.kind != SubjectKind::Span) {
        let is_its = |who: &Who| (who.kind, Some(who.id)) == (timing.kind.as_str(), timing.id);
        let own = books.activations.iter().filter(|(who, _)| is_its(who));
        let mut timing = timing.clone();
        if books.carried_times.keys().any(|(_, carrier)| is_its(carrier)) {
            timing.execution = None;
        }
        timing_holds(&own.map(|(_, account)| account).collect::<Vec<_>>(), &timing)?;
    }
    Ok(())
}

fn timing_holds(accounts: &[&Account], timing: &Timing) -> Audit {
    let all: Vec<_> = accounts.iter().flat_map(|account| figures(account, &[timing])).collect();
    for (figure, _, stated) in &all {
        let truths = all.iter().filter(|(other, ..)| other == figure);
        let truths: Vec<_> = truths.flat_map(|(_, truth, _)| truth).collect();
        let (count, min, max) = stated.all();
        let are_true = min.iter().chain(&max).all(|own| truths.contains(&own));
        require!(
            count <= truths.len() as u64 && are_true,
            timing.name,
            timing.id,
            figure,
            min,
            max
        );
    }
    let bound = |times: &Option<Distribution>| times.as_ref().map_or(0, |own| own.unfinished_ns);
    let most = |figure: fn(&Account) -> u64| accounts.iter().map(|own| figure(own)).max();
    let response = most(|own| longest(&own.finished).max(longest(&own.unfinished)));
    require!(bound(&timing.response) <= response.unwrap_or(0), timing.name, timing.id, response);
    let latency = most(|own| {
        own.latencies.iter().chain(&own.unfinished_latencies).copied().max().unwrap_or(0)
    });
    require!(bound(&timing.latency) <= latency.unwrap_or(0), timing.name, timing.id, latency);
    Ok(())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Timeline {
    trace_events: Vec<Slice>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Slice {
    name: String,
    cat: String,
    pid: u32,
    ts: f64,
    dur: f64,
    net: Option<f64>,
    #[serde(rename = "self")]
    own: Option<f64>,
    args: BTreeMap<String, serde_json::Value>,
}

/// No interval in the Chrome export is invented. Returns how many it compared.
pub(super) fn intervals_are_true(
    books: &Books,
    json: &[u8],
    has_gaps: bool,
) -> Result<u64, String> {
    let nanos = |micros: f64| (micros * 1e3).round() as u64;
    let (mut cores, mut compared) = (BTreeMap::new(), 0);
    for slice in serde_json::from_slice::<Timeline>(json).unwrap().trace_events {
        let (begin, end) = (nanos(slice.ts), nanos(slice.ts) + nanos(slice.dur));
        if slice.name == "process_name" {
            cores.insert(slice.pid, number(slice.args["name"].as_str().unwrap()));
        } else if slice.cat == "span" {
            let net = slice.net.map_or(end - begin, nanos);
            let stated = (begin, end, net, slice.own.map_or(net, nanos));
            let mut spans = books.spans[slice.name.as_str()].finished.iter();
            let truth = spans.find(|span| span.begin == begin);
            require!(
                truth.is_some_and(|own| (own.begin, own.end, own.net, own.own) == stated),
                slice,
                truth
            );
            compared += 1;
        } else if slice.cat == "activity" && !slice.name.starts_with("unknown") {
            let timeline = &books.timelines[cores[&slice.pid]];
            let first = timeline.partition_point(|(since, _)| *since <= begin) - 1;
            for (since, running) in timeline[first..].iter().take_while(|(since, _)| *since < end) {
                let is_thread = |who: &Who| who.kind == "task" && who.id > u32::MAX.into();
                let is_called = |who: &Who| {
                    [&who.name, &format!("{}#{:#x}", who.name, who.id)].contains(&&slice.name)
                };
                let fits = |who: &Who| is_called(who) || (has_gaps && is_thread(who));
                let is_right = |own: &Running| {
                    fits(&own.who) || (has_gaps && own.carrier.as_ref().is_some_and(fits))
                };
                require!(running.as_ref().is_some_and(is_right), slice, since, running);
            }
            compared += 1;
        }
    }
    Ok(compared)
}

fn number(core: &str) -> usize {
    core["core ".len()..].parse().unwrap()
}

fn longest(intervals: &[Interval]) -> u64 {
    intervals.iter().map(Interval::length).max().unwrap_or(0)
}

fn run_times(run: &Run) -> BTreeMap<(usize, Who), u64> {
    let mut times = BTreeMap::new();
    for row in &run.contexts {
        let who = Who { kind: row.kind.as_str(), id: row.id.unwrap_or(0), name: row.name.clone() };
        *times.entry((number(&row.core), who)).or_default() += row.run_ns;
    }
    times
}

/// The count, the least and the most, for each core's row of a handler.
struct Stated(Vec<[u64; 3]>);

impl Stated {
    fn all(&self) -> (u64, Option<u64>, Option<u64>) {
        let rows = || self.0.iter().filter(|[count, ..]| *count > 0);
        (
            rows().map(|[count, ..]| count).sum(),
            rows().map(|[_, min, _]| *min).min(),
            rows().map(|[.., max]| *max).max(),
        )
    }
}

/// Each figure's name, its true values, and what `timings` say of them.
fn figures(account: &Account, timings: &[&Timing]) -> [(&'static str, Vec<u64>, Stated); 5] {
    let spreads = |field: fn(&Timing) -> &Option<Spread>| {
        let all = timings.iter().filter_map(|timing| field(timing).as_ref());
        Stated(all.map(|own| [own.count, own.min_ns, own.max_ns]).collect())
    };
    let distributions = |field: fn(&Timing) -> &Option<Distribution>| {
        let all = timings.iter().filter_map(|timing| field(timing).as_ref());
        Stated(all.map(|own| [own.count, own.min_ns, own.max_ns]).collect())
    };
    let finished = || account.finished.iter();
    [
        (
            "response",
            finished().map(Interval::length).collect(),
            distributions(|own| &own.response),
        ),
        ("execution", finished().map(|own| own.net).collect(), spreads(|own| &own.execution)),
        ("period", account.periods.clone(), spreads(|own| &own.period)),
        ("latency", account.latencies.clone(), distributions(|own| &own.latency)),
        ("mutex wait", account.mutex_waits.clone(), spreads(|own| &own.mutex_wait)),
    ]
}
