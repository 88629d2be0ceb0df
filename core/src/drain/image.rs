//! Drains a copy of another machine's ring, with the same code as on the target.

use super::closing::closing_packet;
use super::frame::Frame;
use super::packet::{Patience, send_records};
use super::salvage::Salvage;
use crate::ring::image::Image;
use std::vec::Vec;

impl Image {
    /// Adds the frames for all that can be trusted in a ring whose writers have stopped.
    pub fn salvage(&mut self, stream: &mut Vec<u8>) {
        let (mut salvage, mut frame) = (Salvage::new(self.ring()), Frame::new());
        while salvage.refill(&mut frame) {
            stream.extend(frame.unsent());
        }
    }

    /// Adds frames to `stream` for the finished records. `is_beat` is true about sixteen times a
    /// second, which tells how long to wait for one that is unfinished.
    pub fn drain(&mut self, is_beat: bool, stream: &mut Vec<u8>) {
        self.drain_with(if is_beat { Patience::Beat } else { Patience::Full }, stream);
    }

    /// Adds the frames for all that is left, and those that close this core's run.
    pub fn close(&mut self, stream: &mut Vec<u8>) {
        self.drain_with(Patience::None, stream);
        let (mut frame, mut next_name, mut is_closed) = (Frame::new(), 0, false);
        while !is_closed {
            is_closed = closing_packet(&mut frame, self.ring(), &mut next_name, 0, false);
            stream.extend(frame.unsent());
        }
    }

    fn drain_with(&mut self, patience: Patience, stream: &mut Vec<u8>) {
        let (ring, mut frame) = (self.ring(), Frame::new());
        let mut tail = ring.tail();
        // Nonsense in a slot could keep the tail from moving, or take it past the head.
        while ring.backlog() as i32 > 0 && send_records(&mut frame, ring, patience) {
            stream.extend(frame.unsent());
            if core::mem::replace(&mut tail, ring.tail()) == ring.tail() {
                break;
            }
        }
    }
}
