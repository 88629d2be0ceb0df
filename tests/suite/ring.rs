//! Every event is accounted for, whatever its size and whoever else is recording.

use embedded_io::{ErrorKind, ErrorType, Write, WriteReady};
use harness::decoding::{events, options, run};
use harness::target::{SCRIPT, Script, advance};
use std::io::{self, Read};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tracecore::{Drain, Progress, instant, span};
use tracehost::Decoder;

#[test]
fn a_core_that_sleeps_through_idle_opens_no_page_in_a_short_wake_up() {
    let mut target = SCRIPT.start();
    let page =
        |target: &harness::target::Target| target.image()[tracecore_wire::ring::header::HEAD];
    for _ in 0..200 {
        tracecore::idle(|| advance(1000));
        let before = page(&target);
        (0..12).for_each(|_| instant!("awake"));
        assert_eq!(page(&target), before);
        target.drain();
    }
    assert!(page(&target) > 20);
}

#[test]
fn recording_before_the_start_does_nothing() {
    let mut target = SCRIPT.power_on();
    drop(span!("early", 1u8, "text"));
    tracecore::heartbeat();
    assert_eq!(target.drain(), Progress::Idle);
    tracecore::start();
    let run = run(&target.flush());
    assert_eq!((run.events, run.loss.dropped), (0, 0));
}

#[test]
fn there_is_one_drain() {
    let _target = SCRIPT.start();
    assert!(Drain::take().is_none());
}

#[test]
fn a_record_of_any_size_at_any_offset_arrives_or_is_counted_and_blocks_nothing() {
    let text = "x".repeat(600);
    for offset in 0..64 {
        let mut target = Script { bytes: 512, ..SCRIPT }.start();
        (0..offset).for_each(|_| instant!("filler"));
        let lengths = (0..110).chain([255, 256, 511, 512, 513]);
        for length in lengths.clone() {
            instant!("sized", text = &text[..length]);
            advance(100_000_000);
            target.drain();
        }
        let capture = target.flush();
        let run = run(&capture);
        assert_eq!(run.events + run.loss.dropped, offset + 115);
        let texts: Vec<_> = events(&capture)
            .iter()
            .filter_map(|event| Some(event["args"]["text"].as_str()?.to_owned()))
            .collect();
        let expected: Vec<_> = lengths
            .map(|length| {
                if length <= 104 {
                    text[..length].to_owned()
                } else {
                    format!("{}…", &text[..104])
                }
            })
            .collect();
        assert!(texts.len() >= 114 && expected.ends_with(&texts), "at offset {offset}");
    }
}

/// Takes a few bytes at a time, is often not ready, and sometimes fails.
struct Moody {
    random: fastrand::Rng,
    bytes: Vec<u8>,
}

impl ErrorType for Moody {
    type Error = ErrorKind;
}

impl WriteReady for Moody {
    fn write_ready(&mut self) -> Result<bool, ErrorKind> {
        Ok(self.random.bool())
    }
}

impl Write for Moody {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        let count = self.random.usize(..12).min(bytes.len());
        self.bytes.extend(&bytes[..count]);
        if count == 0 { Err(ErrorKind::Other) } else { Ok(count) }
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

#[test]
fn partial_writes_and_errors_lose_no_byte() {
    let mut target = Script { bytes: 1 << 20, ..SCRIPT }.start();
    let mut writer = Moody { random: fastrand::Rng::with_seed(1), bytes: Vec::new() };
    for value in 0..20_000u32 {
        advance(10);
        instant!("value", value);
        let before = writer.bytes.len();
        let _ = target.drain.poll(&mut writer);
        assert!(writer.bytes.len() - before <= 518, "one poll sends at most one packet");
    }
    target.sent = writer.bytes;
    let run = run(&target.flush());
    assert_eq!((run.events, run.loss), (20_000, Default::default()));
}

/// A socket that never waits.
struct Socket(TcpStream);

impl ErrorType for Socket {
    type Error = io::Error;
}

impl WriteReady for Socket {
    fn write_ready(&mut self) -> io::Result<bool> {
        Ok(true)
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match io::Write::write(&mut self.0, bytes) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(0),
            result => result,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_tcp_peer_that_stops_reading_costs_only_counted_drops() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut socket = Socket(TcpStream::connect(listener.local_addr().unwrap()).unwrap());
    let (mut peer, _) = listener.accept().unwrap();
    socket.0.set_nonblocking(true).unwrap();

    let (mut target, text) = (SCRIPT.start(), "x".repeat(100));
    let (mut attempted, mut blocked_in_a_row) = (0, 0);
    while blocked_in_a_row < 1000 {
        advance(10);
        instant!("text", text);
        let is_blocked = target.drain.poll(&mut socket).unwrap() == Progress::Blocked;
        blocked_in_a_row = if is_blocked { blocked_in_a_row + 1 } else { 0 };
        attempted += 1;
    }
    drop(socket);
    peer.read_to_end(&mut target.sent).unwrap();
    let run = run(&target.flush_with_names());
    assert!(run.loss.dropped > 900 && run.events + run.loss.dropped == attempted);
    assert_eq!((run.loss.in_transit, run.loss.damaged_frames, run.closed), (0, 0, true));
}

#[test]
fn a_few_events_go_out_within_a_sixteenth_of_a_second() {
    let mut target = SCRIPT.start();
    target.drain();
    instant!("lonely");
    advance(1_000_000_000 / 16 + 1);
    target.drain();
    let run = run(&target.sent);
    assert_eq!((run.events, run.closed), (1, false));
}

#[test]
fn recording_goes_on_after_a_flush_and_reopens_the_run() {
    let mut target = SCRIPT.start();
    target.send_all();
    assert!(run(&target.sent).closed);
    (0..200).for_each(|_| instant!("later"));
    target.drain();
    assert!(!run(&target.sent).closed);
    let run = run(&target.flush());
    assert_eq!((run.events, run.closed), (200, true));
}

#[test]
fn eight_threads_record_ten_million_events_and_every_one_is_accounted_for() {
    const THREADS: usize = 8;
    let mut target =
        Script { cores: 2, step: 1, period: Some(1 << 32), bytes: 1 << 20, ..SCRIPT }.start();
    let (board, running) = (target.board, &AtomicUsize::new(THREADS));
    let mut decoder = Decoder::new(options());
    std::thread::scope(|scope| {
        for thread in 0..THREADS {
            scope.spawn(move || {
                board.enter(thread % 2);
                for value in 0..625_000u32 {
                    instant!("bare");
                    instant!("value", value);
                    if value % 512 == 0 {
                        std::thread::yield_now();
                    }
                }
                running.fetch_sub(1, SeqCst);
            });
        }
        while running.load(SeqCst) > 0 {
            let Ok(_) = target.drain.send(&mut target.sent);
        }
    });
    decoder.feed(&target.flush_with_names()).unwrap();
    let summary = decoder.finish().unwrap();
    let run = &summary.runs[0];
    assert_eq!((summary.runs.len(), run.events + run.loss.dropped), (1, 10_000_000));
    assert_eq!((run.loss.in_transit, run.loss.damaged_frames, run.closed), (0, 0, true));
    // An event takes at least four bytes, so any more were drained while the threads ran.
    const BOTH_RINGS_HOLD: u64 = 2 * (1 << 20) / 4;
    assert!(run.events > BOTH_RINGS_HOLD && !harness::decoding::warns(&summary, "clock_backwards"));
}
