//! A link that loses, flips, cuts and repeats, and that knows what it has let through.

use fastrand::Rng;
use harness::frames;
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Link {
    pub(super) received: Vec<u8>,
    pub(super) faults: u64,
    /// Of a hundred frames, so many meet a fault.
    pub(super) percent: u8,
}

impl Link {
    /// Carries one boot. Returns the events in the frames that arrived whole and in order.
    pub(super) fn carry(&mut self, capture: &[u8], random: &mut Rng) -> u64 {
        let all = frames::split(capture);
        let (mut first, mut end) = (0, all.len());
        if self.received.is_empty() && self.strikes(random) {
            // A late attach.
            first = random.usize(1..=all.len());
            self.received.extend(&all[first - 1][random.usize(1..8)..]);
        }
        let is_reset = self.strikes(random) && first < end;
        end = if is_reset { random.usize(first..end) } else { end };

        let mut whole = BTreeSet::new();
        for index in first..end {
            whole.extend(self.send(all[index], random).then_some(index));
            if self.strikes(random) {
                // A core's first packet again, after its second, is how a board that restarts looks.
                let again = (first..=index).rev().take(random.usize(1..=3));
                let count = again.take_while(|&at| frames::parse(all[at]).0.sequence != 0).count();
                for at in index + 1 - count..=index {
                    let is_in_order =
                        whole.range(at..).all(|&later| core(all[later]) != core(all[at]));
                    whole.extend((self.send(all[at], random) && is_in_order).then_some(at));
                }
            }
        }
        if is_reset {
            self.received.extend(&all[end][..random.usize(..all[end].len() - 4)]);
            self.received.extend(b"\r\nU-Boot SPL\r\n");
        }
        whole.into_iter().map(|index| events_in(&all[index..])).sum()
    }

    fn strikes(&mut self, random: &mut Rng) -> bool {
        let strikes = random.u8(..100) < self.percent;
        self.faults += u64::from(strikes);
        strikes
    }

    /// Returns whether the frame arrived whole.
    fn send(&mut self, frame: &[u8], random: &mut Rng) -> bool {
        // A change at the very end could be made good by the bytes that follow.
        let (mut bytes, at) = (frame.to_vec(), random.usize(2..frame.len() - 4));
        let is_struck = self.strikes(random);
        match random.u8(..5) {
            _ if !is_struck => {}
            0 => bytes.clear(),
            1 => bytes[random.usize(..frame.len())] ^= 1 << random.u8(..8),
            2 => _ = bytes.remove(at),
            3 => bytes.truncate(at),
            _ => _ = bytes.splice(at..at, (0..random.u8(1..9)).map(|_| random.u8(..))),
        }
        self.received.extend(bytes);
        !is_struck
    }
}

fn core(frame: &[u8]) -> u32 {
    frames::parse(frame).0.core
}

/// In the first of `frames`, by the count in the core's next header.
fn events_in(frames: &[&[u8]]) -> u64 {
    let next = frames[1..].iter().find(|next| core(next) == core(frames[0]));
    next.map_or(0, |next| frames::parse(next).0.events - frames::parse(frames[0]).0.events)
}
