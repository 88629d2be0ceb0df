//! Subscribers, through the public macros.

use embedded_hal::digital::{ErrorType, OutputPin};
use std::sync::{Mutex, MutexGuard};
use tracecore::callbacks::{Call, MAX_SUBSCRIBERS, Phases, Subscriber, Subscription, subscribe};
use tracecore::clock::{Rate, Scripted};
use tracecore::hal::{FollowError, Marker};
use tracecore::{Domain, span};

static CLOCK: Scripted = Scripted::new(Rate::hz(1));
tracecore::recorder! { clock: &CLOCK, bytes: 4096 }

static NET: Domain = Domain::new();
static USB: Domain = Domain::new();
static LOG: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// The table is global, so the tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap();
    tracecore::start();
    turn
}

fn note(line: String) {
    LOG.lock().unwrap().push(line);
}

fn noted() -> String {
    std::mem::take(&mut *LOG.lock().unwrap()).join(", ")
}

struct Logger(&'static str);

impl Subscriber for Logger {
    fn enter(&self, call: &Call) -> usize {
        note(format!("{} +{}", self.0, call.name));
        call.correlation as usize
    }

    fn exit(&self, call: &Call, slot: usize) {
        assert!(slot == 0 || slot == call.correlation as usize, "the slot is another span's");
        note(format!("{} -{}{}", self.0, call.name, if slot == 0 { " (no slot)" } else { "" }));
    }
}

fn joined(
    subscriber: &'static impl Subscriber,
    domains: &[(&'static Domain, Phases)],
) -> Subscription {
    let mut subscription = subscribe(subscriber).unwrap();
    domains.iter().for_each(|&(domain, phases)| subscription.enable(domain, phases).unwrap());
    subscription
}

#[test]
fn each_subscriber_gets_the_phases_that_it_chose_for_each_domain() {
    let _turn = turn();
    let a = joined(&Logger("a"), &[(&NET, Phases::BOTH), (&USB, Phases::ENTER)]);
    let b = joined(&Logger("b"), &[(&USB, Phases::EXIT)]);
    {
        let _outer = span!(domain: NET, "outer");
        let _inner = span!(domain: USB, "inner");
        let _innermost = span!(domain: NET, "innermost");
        let _unwatched = span!("unwatched");
    }
    assert_eq!(
        noted(),
        "a +outer, a +inner, a +innermost, a -innermost, b -inner (no slot), a -outer"
    );
    NET.disable();
    drop(span!(domain: NET, "filtered"));
    NET.enable();
    assert_eq!(noted(), "");
    [a, b].into_iter().for_each(Subscription::unsubscribe);
}

#[test]
fn one_that_leaves_between_enter_and_exit_gets_no_exit_even_if_it_comes_back() {
    static LOGGER: Logger = Logger("a");
    let _turn = turn();
    let first = joined(&LOGGER, &[(&NET, Phases::BOTH)]);
    let open = span!(domain: NET, "open");
    first.unsubscribe();
    let second = joined(&LOGGER, &[(&NET, Phases::BOTH)]);
    drop(open);
    drop(span!(domain: NET, "later"));
    assert_eq!(noted(), "a +open, a +later, a -later");
    second.unsubscribe();
}

#[test]
fn a_callback_may_record_be_preempted_and_unsubscribe() {
    static OWN: Mutex<Option<Subscription>> = Mutex::new(None);
    struct Busy;
    impl Subscriber for Busy {
        fn enter(&self, call: &Call) -> usize {
            note(call.name.into());
            drop(span!(domain: NET, "inside the callback"));
            match call.name {
                "first" => {
                    tracecore::task_switch(7);
                    drop(span!(domain: NET, "another task"));
                    tracecore::task_switch(0);
                }
                "another task" => {
                    let _interrupt = tracecore::interrupt!("handler");
                    drop(span!(domain: NET, "a handler"));
                }
                _ => OWN.lock().unwrap().take().unwrap().unsubscribe(),
            }
            0
        }
    }
    let _turn = turn();
    *OWN.lock().unwrap() = Some(joined(&Busy, &[(&NET, Phases::ENTER)]));
    drop(span!(domain: NET, "first"));
    drop(span!(domain: NET, "after it left"));
    assert_eq!(noted(), "first, another task, a handler");
}

#[test]
fn a_full_table_refuses_until_one_leaves() {
    let _turn = turn();
    let mut all: Vec<_> = std::iter::from_fn(|| subscribe(&Logger("any")).ok()).collect();
    assert_eq!(all.len(), MAX_SUBSCRIBERS);
    all.remove(1).unsubscribe();
    all.push(subscribe(&Logger("late")).unwrap());
    all.into_iter().for_each(Subscription::unsubscribe);
}

#[test]
fn a_marker_follows_the_outermost_span_of_its_name() {
    struct Pin;
    impl ErrorType for Pin {
        type Error = std::convert::Infallible;
    }
    impl OutputPin for Pin {
        fn set_low(&mut self) -> Result<(), Self::Error> {
            note("low".into());
            Ok(())
        }
        fn set_high(&mut self) -> Result<(), Self::Error> {
            note("high".into());
            Ok(())
        }
    }
    static MARKER: Marker<Pin> = Marker::new("marked");
    let _turn = turn();
    let others = [(); MAX_SUBSCRIBERS].map(|()| subscribe(&Logger("other")).unwrap());
    let Err(FollowError::Full(pin)) = MARKER.follow(Pin, &USB) else { panic!("there was room") };
    others.into_iter().for_each(Subscription::unsubscribe);
    let subscription = MARKER.follow(pin, &USB).unwrap();
    drop(span!(domain: USB, "another name"));
    let outer = span!(domain: USB, "marked");
    drop(span!(domain: USB, "marked"));
    note("between".into());
    drop(outer);
    assert_eq!(noted(), "low, high, between, low");
    assert!(matches!(MARKER.follow(Pin, &USB), Err(FollowError::HasPin(_))));
    subscription.unsubscribe();
}

/// Its callback never returns, as if the task were killed there.
struct Fatal;

impl Subscriber for Fatal {
    fn enter(&self, call: &Call) -> usize {
        note(format!("+{}", call.name));
        if call.name == "fatal" {
            std::panic::resume_unwind(Box::new(()));
        }
        0
    }
}

#[test]
fn tasks_that_end_inside_a_callback_leave_no_mark_behind() {
    let _turn = turn();
    let subscription = joined(&Fatal, &[(&NET, Phases::ENTER)]);
    // More than there are marks, and each id comes twice.
    for task in (1..=20).chain(1..=20) {
        tracecore::task_switch(task);
        assert!(std::panic::catch_unwind(|| drop(span!(domain: NET, "fatal"))).is_err());
        tracecore::task_switch(0);
        tracecore::rtos::task_end(task);
        drop(span!(domain: NET, "after"));
        assert_eq!(noted(), "+fatal, +after");
    }
    subscription.unsubscribe();
}
