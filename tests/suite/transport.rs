//! What shares a link with a trace, or changes its bytes on the way.

use harness::decoding::{decode, events, options, run, span, summary, warns};
use harness::frames;
use harness::target::{SCRIPT, advance};
use harness::waiting::pty;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use tracecore::Progress;
use tracecore::sink::Rtt;
use tracehost::Format;

/// Every byte value occurs in it.
pub(crate) fn all_bytes() -> Vec<u8> {
    let mut target = SCRIPT.start();
    for value in 0..=255u8 {
        let _span = tracecore::span!("value", value);
        advance(1000);
        target.drain();
    }
    target.flush()
}

#[test]
fn console_text_before_between_inside_and_after_frames_is_kept() {
    let clean = all_bytes();
    let frames = frames::split(&clean);
    let banner: &[u8] = b"SEGGER J-Link V7.94 - Real time terminal output\r\nProcess: JLinkExe\r\n";
    let between = [
        banner,
        frames[0],
        b"half a ",
        frames[1],
        "línea\n".as_bytes(),
        banner,
        &frames[2..].concat(),
        b"panicked at main.rs",
    ]
    .concat();
    let (with_text, without) = (summary(&between), run(&clean));
    assert!(!with_text.inconclusive && with_text.runs[0].spans == without.spans);
    assert_eq!(
        with_text.runs[0].console[1..],
        [
            "Process: JLinkExe",
            "half a línea",
            "SEGGER J-Link V7.94 - Real time terminal output",
            "Process: JLinkExe",
            "panicked at main.rs"
        ]
    );

    let inside = run(&[
        frames[0],
        &frames[1][..40],
        b"printk in mid-frame\n",
        &frames[1][40..],
        &frames[2..].concat(),
    ]
    .concat());
    assert!(
        inside.console.len() == 1 && inside.console[0].ends_with("printk in mid-frame"),
        "{:?}",
        inside.console
    );
    assert_eq!((inside.loss.damaged_frames, inside.events + inside.loss.in_transit), (1, 512));
}

#[test]
fn a_reset_in_mid_frame_is_a_new_run_and_no_huge_loss() {
    let mut target = SCRIPT.start();
    let open = tracecore::span!("cut off");
    (0..300).for_each(|_| tracecore::idle(|| advance(10)));
    target.drain();
    std::mem::forget(open);
    let first = frames::without_site_names(&target.sent);
    let summary = summary(&[&first[..first.len() - 50], b"U-Boot SPL\n", &all_bytes()].concat());
    let [before, after] = &summary.runs[..] else { panic!("{} runs", summary.runs.len()) };
    assert_eq!(
        (span(before, "cut off").incomplete, before.closed, before.loss.in_transit),
        (1, false, 0)
    );
    assert_eq!(
        (after.events, after.start_ns, after.loss.in_transit, after.closed),
        (512, 0, 0, true)
    );
}

/// What comes out of a default terminal, when `capture` is written to its one end or the other.
pub(crate) fn through_a_cooked_terminal(capture: &[u8], is_output: bool) -> Vec<u8> {
    const END: &[u8] = b"the very end";
    let (device, terminal, _) = pty();
    for end in [&device, &terminal] {
        // SAFETY: it only sets a flag of an open file.
        unsafe { libc::fcntl(end.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    }
    // A Ctrl-C would throw away whatever had not been read yet, so the result would depend on timing.
    // SAFETY: the file is open, and all zeros are valid settings to read into.
    unsafe {
        let mut settings: libc::termios = std::mem::zeroed();
        assert_eq!(libc::tcgetattr(terminal.as_raw_fd(), &mut settings), 0);
        settings.c_lflag |= libc::NOFLSH;
        assert_eq!(libc::tcsetattr(terminal.as_raw_fd(), libc::TCSANOW, &settings), 0);
    }
    let (mut writer, mut reader) = if is_output { (terminal, device) } else { (device, terminal) };
    let (sent, mut received) = ([capture, b"\n\x11\n", END, b"\n"].concat(), Vec::new());
    let mut unsent = &sent[..];
    // A call that has nothing to do fails, and is tried again.
    while !received.trim_ascii_end().ends_with(END) {
        unsent = &unsent[writer.write(&unsent[..unsent.len().min(64)]).unwrap_or(0)..];
        let _ = (writer.read(&mut [0; 4096]), reader.read_to_end(&mut received));
    }
    received
}

#[test]
fn line_ends_that_a_terminal_added_are_taken_out_again() {
    let (clean, cooked) = (all_bytes(), through_a_cooked_terminal(&all_bytes(), true));
    let whole = decode([&cooked[..]], options(), Format::Json).unwrap();
    assert!(warns(&whole.0, "newlines_translated") && !whole.0.inconclusive);
    assert_eq!(events(&cooked)[..512], events(&clean));
    assert!(decode(cooked.chunks(1), options(), Format::Json).unwrap() == whole);
}

/// The message that `capture` gets, whether or not some of it decodes.
pub(crate) fn diagnosis(capture: &[u8]) -> String {
    match decode([capture], options(), Format::Json) {
        Ok((summary, _)) => {
            summary.warnings.iter().map(|warning| warning.message.as_str()).collect()
        }
        Err(error) => error.to_string(),
    }
}

/// `count` values, with the jitter of a real system.
fn random_values(count: usize) -> Vec<u8> {
    let (mut target, mut random) = (SCRIPT.start(), fastrand::Rng::with_seed(1));
    for _ in 0..count {
        tracecore::instant!("value", random.u32(..));
        advance(random.u64(100..10_000));
        target.drain();
    }
    target.flush()
}

#[test]
fn a_terminal_that_destroyed_bytes_is_named_though_ctrl_v_let_some_through() {
    let escaped = [&all_bytes().repeat(3)[..], b"\x16\r\x16\x13\n"].concat();
    for capture in [all_bytes().repeat(3), escaped, random_values(500), random_values(50_000)] {
        let message = diagnosis(&through_a_cooked_terminal(&capture, false));
        assert!(message.contains("raw mode"), "{} bytes: {message}", capture.len());
    }
}

#[test]
fn a_noisy_line_is_not_taken_for_a_terminal() {
    for mut capture in [all_bytes(), random_values(500), random_values(50_000)] {
        capture.iter_mut().skip(50).step_by(100).for_each(|byte| *byte ^= 0x40);
        let message = diagnosis(&capture);
        assert!(!message.is_empty() && !message.contains("raw mode"), "{message}");
    }
}

#[test]
fn rtt_never_blocks_whatever_the_host_wrote() {
    const BLOCKING: u64 = 2 << 32;
    for read_offset in [0, 0xFFFF_FFFF] {
        let buffer = Box::leak(Box::new([0u8; 512])).as_mut_ptr();
        let id = bytemuck::cast::<_, [u64; 2]>(*b"SEGGER RTT\0\0\0\0\0\0");
        let block = Box::leak(Box::new([
            id[0],
            id[1],
            1,
            c"tracecore".as_ptr() as u64,
            buffer as u64,
            512,
            read_offset | BLOCKING,
        ]));
        // SAFETY: the block has one channel, in the layout of a 64-bit target.
        let mut rtt = unsafe { Rtt::find_in(block.as_mut_ptr().cast()) }.unwrap();
        let mut target = SCRIPT.start();
        for value in 0..2000u32 {
            tracecore::instant!("value", value);
            assert!(matches!(target.drain.poll(&mut rtt), Ok(Progress::Sent | Progress::Blocked)));
        }
        assert!(target.drain.flush(&mut rtt).is_err());
        let run = run(&target.flush_with_names());
        assert!(run.loss.dropped > 1000 && run.events + run.loss.dropped == 2000);
    }
}

#[test]
fn rtt_finds_its_channel_once_in_the_wide_block_of_rtt_target() {
    let channels = rtt_target::rtt_init! {
        up: { 0: { size: 16, name: "Terminal" } 1: { size: 64, name: "tracecore" } }
        down: { 0: { size: 16, name: "Terminal" } }
    };
    // SAFETY: this test only reads the channel.
    let (mut rtt, second) = unsafe { (Rtt::find().unwrap(), Rtt::find()) };
    assert!(second.is_none() && channels.up.1.is_empty());
    assert_eq!(embedded_io::Write::write(&mut rtt, &[7; 100]), Ok(63));
    assert!(channels.up.0.is_empty() && !channels.up.1.is_empty());
}
