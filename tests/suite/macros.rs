//! What each macro records.

use crate::formats::assert_perfetto_agrees;
use harness::decoding::{decode, events, options, run, span};
use harness::target::{SCRIPT, advance};
use serde::Serialize;
use serde_json::{Value, json};
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use tracecore::{Domain, Serde, counter, instant, instrument, span};

fn arguments(record: impl FnOnce()) -> Vec<Value> {
    let target = SCRIPT.start();
    record();
    events(&target.flush()).iter().map(|event| event["args"].clone()).collect()
}

#[test]
fn each_type_arrives_alone_and_in_company() {
    macro_rules! check {
        ($($value:expr => $json:expr),*) => {$(
            let recorded = arguments(|| {
                instant!("alone", v = $value);
                instant!("in company", before = 1u8, v = $value);
            });
            assert_eq!(recorded, [json!({"v": $json}), json!({"before": 1, "v": $json})]);
        )*};
    }
    check!(u32::MAX => u32::MAX, i8::MIN => -128, u64::MAX => u64::MAX, i64::MIN => i64::MIN, 7usize => 7);
    check!(0.1f32 => 0.1, -1e300 => -1e300, f32::NAN => "NaN", true => true, "é\n" => "é\n");
}

#[test]
fn a_label_keeps_the_space_between_words() {
    let (x, list, borrowed) = (7u8, [1u8, 2], &mut 3u8);
    let recorded = arguments(|| instant!("labels", x as u32, list.len() as u8, x + 1, borrowed));
    assert_eq!(recorded, [json!({"x as u32": 7, "list.len() as u8": 2, "x+1": 8, "borrowed": 3})]);
}

#[test]
fn a_serde_value_keeps_its_shape_and_names() {
    #[derive(Serialize)]
    enum Mode {
        Off,
        Hold(i16),
        Ramp { to: f32 },
        Pair(u8, char),
    }
    #[derive(Serialize)]
    struct Command {
        modes: [Mode; 4],
        limit: Option<u8>,
    }
    let command = Command {
        modes: [Mode::Off, Mode::Hold(-2), Mode::Ramp { to: 1.5 }, Mode::Pair(1, 'x')],
        limit: None,
    };
    let recorded = arguments(|| instant!("command", value = Serde(&command), after = 2u8));
    assert_eq!(recorded, [json!({"value": serde_json::to_value(&command).unwrap(), "after": 2})]);
}

#[test]
fn what_does_not_fit_is_visibly_cut() {
    let recorded = arguments(|| {
        instant!("long text", text = "€".repeat(50));
        instant!("long list", list = Serde(vec![1u8; 1_000_000]));
    });
    assert_eq!(recorded[0]["text"], format!("{}…", "€".repeat(34)));
    assert_eq!(recorded[1]["list"].as_array().unwrap().last().unwrap(), "…");
}

#[test]
fn an_event_has_its_kind_domain_and_source_line() {
    static RADIO: Domain = Domain::new();
    let target = SCRIPT.start();
    let (queue, line) = ([1, 2, 3], line!());
    counter!(domain: RADIO, "depth", queue.len());
    instant!("sent", queue.len());
    let events = events(&target.flush());
    let source = format!("{}:{}", file!(), line + 1);
    let expected = json!({"run": 0, "ts_ns": 0, "core": "core 0", "context": "main", "context_id": 0, "kind": "counter", "name": "depth",
        "args": {"value": 3}, "domain": "radio", "source": source});
    assert_eq!((&events[0], &events[1]["args"]), (&expected, &json!({"queue.len()": 3})));
}

#[test]
fn a_disabled_domain_evaluates_nothing_and_an_open_span_still_ends() {
    static NET: Domain = Domain::new();
    let target = SCRIPT.start();
    let open = span!(domain: NET, "open");
    NET.disable();
    let fail = || -> u8 { panic!("evaluated") };
    let skipped = span!(domain: NET, "skipped", fail());
    instant!("other domain");
    drop(open);
    NET.enable();
    drop(skipped);
    let names: Vec<_> = events(&target.flush()).iter().map(|event| event["name"].clone()).collect();
    assert_eq!(names, ["open", "other domain", "open"]);
}

#[instrument("parse", text)]
fn parse_number(text: &str) -> Result<u8, std::num::ParseIntError> {
    let number = text.parse()?;
    advance(5);
    Ok(number)
}

#[test]
fn an_instrumented_function_ends_its_span_on_an_early_return() {
    let target = SCRIPT.start();
    assert!(parse_number("7") == Ok(7) && parse_number("x").is_err());
    let run = run(&target.flush());
    assert_eq!((span(&run, "parse").count, span(&run, "parse").total_ns), (2, 5));
}

#[instrument(ticks)]
async fn two_polls(ticks: u64) -> Result<u64, Box<dyn std::error::Error>> {
    let _inner = span!("held across the await");
    advance(ticks);
    let mut yielded = false;
    std::future::poll_fn(|_| {
        if std::mem::replace(&mut yielded, true) { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    advance(ticks);
    Ok("1".parse::<u64>()? * ticks)
}

#[test]
fn interleaved_futures_each_get_their_own_wall_and_polled_time() {
    let target = SCRIPT.start();
    let context = &mut Context::from_waker(Waker::noop());
    let (mut short, mut long) = (pin!(two_polls(1)), pin!(two_polls(100)));
    assert!(short.as_mut().poll(context).is_pending() && long.as_mut().poll(context).is_pending());
    advance(1000);
    assert!(matches!(short.poll(context), Poll::Ready(Ok(1))) && long.poll(context).is_ready());
    let capture = target.flush();
    let run = run(&capture);
    for name in ["two_polls", "held across the await"] {
        let span = span(&run, name);
        assert_eq!([span.count, span.min_ns, span.max_ns, span.net_ns], [2, 1102, 1201, 202]);
    }
    assert_perfetto_agrees(&run, |format| decode([&capture[..]], options(), format).unwrap().1);
}

#[test]
fn a_cancelled_future_is_no_completed_span() {
    let target = SCRIPT.start();
    {
        let mut future = pin!(two_polls(3));
        assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
        advance(10);
    }
    let run = run(&target.flush());
    let span = span(&run, "two_polls");
    assert_eq!([span.count, span.incomplete, span.longest_incomplete_ns], [0, 1, 13]);
}
