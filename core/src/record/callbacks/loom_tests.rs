//! Runs the table of subscribers under loom, which tries the interleavings and memory orders of two threads.

use super::table::Table;
use super::{Call, Domain, Phases, Subscriber};
use loom::sync::Arc;
use loom::thread;
use std::boxed::Box;
use std::sync::Mutex;
use std::vec::Vec;

/// Each `TAG` is a type of its own, so a torn entry would pair one's data with another's code.
#[derive(Default)]
struct Log<const TAG: usize> {
    tag: usize,
    /// The name, the correlation id and whether it is an exit.
    calls: Mutex<Vec<(&'static str, u32, bool)>>,
}

impl<const TAG: usize> Subscriber for Log<TAG> {
    fn enter(&self, call: &Call) -> usize {
        assert_eq!(self.tag, TAG, "an entry is torn");
        self.calls.lock().unwrap().push((call.name, call.correlation, false));
        TAG * 1000 + call.correlation as usize
    }

    fn exit(&self, call: &Call, slot: usize) {
        assert_eq!((self.tag, slot), (TAG, TAG * 1000 + call.correlation as usize));
        self.calls.lock().unwrap().push((call.name, call.correlation, true));
    }
}

fn log<const TAG: usize>() -> &'static Log<TAG> {
    Box::leak(Box::new(Log { tag: TAG, ..Log::default() }))
}

fn domain() -> &'static Domain {
    Box::leak(Box::default())
}

fn span(table: &Table, domain: &'static Domain, name: &'static str, context: u32, body: impl Fn()) {
    let entered = table.enter(domain, name, context);
    body();
    entered.inspect(|entered| _ = table.exit(entered, context));
}

fn model(check: impl Fn() + Send + Sync + 'static) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(2);
    model.max_branches = 10_000;
    model.check(check);
}

#[test]
fn nested_spans_of_two_domains_keep_their_own_ids_and_slots() {
    model(|| {
        let (table, log, [a, b]) = (Arc::new(Table::default()), log::<1>(), [domain(), domain()]);
        let index = table.subscribe(log).unwrap();
        [a, b].iter().for_each(|domain| table.enable(index, domain, Phases::BOTH).unwrap());
        let other = table.clone();
        let other = thread::spawn(move || span(&other, b, "other", 2, || ()));
        span(&table, a, "outer", 1, || span(&table, b, "inner", 1, || ()));
        other.join().unwrap();

        let calls = log.calls.lock().unwrap();
        let own = calls.iter().filter(|call| call.0 != "other").map(|call| (call.0, call.2));
        assert!(own.eq([("outer", false), ("inner", false), ("inner", true), ("outer", true)]));
        let mut ids: Vec<_> = calls.iter().map(|call| call.1).collect();
        ids.sort_unstable();
        assert_eq!(ids, [1, 1, 2, 2, 3, 3]);
    });
}

#[test]
fn a_subscriber_that_takes_a_leavers_place_gets_none_of_its_exits() {
    model(|| {
        let (table, domain) = (Arc::new(Table::default()), domain());
        let (leaver, newcomer) = (log::<1>(), log::<2>());
        let index = table.subscribe(leaver).unwrap();
        table.enable(index, domain, Phases::BOTH).unwrap();
        let other = table.clone();
        let recorder = thread::spawn(move || span(&other, domain, "span", 2, || ()));
        table.unsubscribe(index);
        assert_eq!(table.subscribe(newcomer), Some(index));
        table.enable(index, domain, Phases::BOTH).unwrap();
        recorder.join().unwrap();

        let (left, came) = (leaver.calls.lock().unwrap(), newcomer.calls.lock().unwrap());
        let both = [("span", 1, false), ("span", 1, true)];
        assert!(both.starts_with(&left), "{left:?}");
        assert!(came.is_empty() || (*came == both && left.is_empty()), "{left:?} {came:?}");
    });
}

#[test]
fn two_that_subscribe_at_once_get_a_place_each() {
    model(|| {
        let table = Arc::new(Table::default());
        let other = table.clone();
        let other = thread::spawn(move || other.subscribe(log::<1>()).unwrap());
        assert_ne!(table.subscribe(log::<2>()).unwrap(), other.join().unwrap());
    });
}
