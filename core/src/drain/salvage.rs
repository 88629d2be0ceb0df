//! Sends all that rings hold once their writers have stopped for good, even in mid-record: after a fault, or a
//! reset.

use super::closing::Closing;
use super::frame::Frame;
use super::packet::{self, Urgency};
use crate::ring::Ring;
use embedded_io::Write;
use tracecore_wire::metadata;

/// Writes every ring, with the site names before the first if the firmware has them.
pub(crate) fn write_all<W: Write>(
    rings: impl Iterator<Item = Ring<'static>>,
    writer: &mut W,
) -> Result<(), W::Error> {
    let mut frame = Frame::new();
    #[cfg(feature = "names-in-stream")]
    let mut names = super::site_names::SiteNames::new();
    for ring in rings.filter(|ring| ring.is_ready()) {
        ring.rewind();
        ring.advance_to_unread();
        frame.overwritten = if ring.overwrites() { ring.events_before_tail() } else { 0 };
        if frame.overwritten != 0 {
            frame.begin(ring);
            frame.add_metadata(metadata::OVERWRITTEN, &[]);
            frame.seal(ring);
            frame.write_to(ring, writer)?;
        }
        #[cfg(feature = "names-in-stream")]
        while names.refill_in_a_hurry(&mut frame, ring) && frame.write_to(ring, writer)? {}
        // Send the run-time names first. The records that gave them may have been overwritten or sent long ago, and
        // the host needs the names from the first event on.
        let mut next_name = 0;
        while next_name < ring.name_count() {
            frame.begin(ring);
            next_name = packet::repeat_names(&mut frame, ring, next_name);
            if !frame.discard_if_empty() {
                frame.seal(ring);
                frame.write_to(ring, writer)?;
            }
        }
        let mut closing = Closing::new(Urgency::Salvage);
        while closing.refill(&mut frame, ring) && frame.write_to(ring, writer)? {}
    }
    writer.flush()
}
