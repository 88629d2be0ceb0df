//! Finds rings in an image of memory by their signature, and turns each into the frames that a drain would have sent.
//! The image streams through and only the rings are copied, so it may be of any size.

use super::awaits::Surroundings;
use super::v1;
use crate::input::ring;
use crate::trace::awaits::Parked;
use crate::trace::limits::may_expand;
use memchr::memmem::Finder;
use tracecore_wire::ring::{SIGNATURE, VERSION, header};

/// This much of a ring's start tells its version and its length. No version has a shorter header.
const HEADER_BYTES: usize = v1::ring::HEADER_BYTES;

/// A copy of a ring of any version.
enum Image {
    V1(v1::ring::Ring),
    Later(ring::Image),
}

impl Image {
    fn new(header: &[u8]) -> Option<Self> {
        let old = v1::ring::Ring::new(header).map(Self::V1);
        old.or_else(|| ring::Image::new(header).map(Self::Later))
    }

    fn bytes(&mut self) -> &mut [u8] {
        match self {
            Self::V1(ring) => ring.bytes(),
            Self::Later(image) => image.bytes(),
        }
    }

    fn salvage(&self, is_partial: bool, frames: &mut Vec<u8>) {
        match self {
            Self::V1(ring) => ring.salvage(frames),
            Self::Later(image) => image.salvage(is_partial, frames),
        }
    }
}

pub(super) enum Found {
    Ring {
        /// The ring's offset in the input, or its address in a hex dump.
        position: u64,
        frames: Vec<u8>,
        /// Whether some of the ring was not in the input.
        is_partial: bool,
    },
    /// The state of Embassy's tasks, read from the memory round the latest rings.
    Tasks(Vec<Parked>),
}

struct Collecting {
    position: u64,
    image: Image,
    length: usize,
    filled: usize,
}

pub(super) struct Scanner {
    finder: Finder<'static>,
    /// The last bytes of the input so far, in case a header straddles two chunks.
    recent: Vec<u8>,
    /// The position of the next byte.
    next: u64,
    collecting: Option<Collecting>,
    /// Only for firmware whose async tasks can be read.
    pub(super) surroundings: Option<Surroundings>,
    /// The version of a ring that was skipped because it is newer than this reader.
    pub(super) other_version: Option<u32>,
    /// The total length of all rings so far. It is limited, since a few lines of a hex dump can claim a huge ring,
    /// and each must be allocated.
    claimed: u64,
    /// The length of the input so far.
    pub(super) input_bytes: u64,
    /// Whether the rings claimed too much, so that the search has stopped.
    pub(super) has_given_up: bool,
}

impl Default for Scanner {
    fn default() -> Self {
        Self {
            finder: Finder::new(&SIGNATURE),
            recent: Vec::new(),
            next: 0,
            collecting: None,
            surroundings: None,
            other_version: None,
            claimed: 0,
            input_bytes: 0,
            has_given_up: false,
        }
    }
}

impl Scanner {
    /// Searches `bytes`, which lie at `position`. Positions need not follow on, since a dump's lines may be missing,
    /// repeated, or from another part of memory.
    pub(super) fn feed(&mut self, mut position: u64, mut bytes: &[u8], found: &mut Vec<Found>) {
        if position != self.next {
            self.recent.clear();
        }
        self.next = position.wrapping_add(bytes.len() as u64);
        while !bytes.is_empty() && !self.has_given_up {
            // Search inside a ring too. Its header may be a stale one from an earlier program, and the real ring may
            // lie within the length that it claims.
            let (used, next_ring) = self.search(bytes);
            self.collect(position, &bytes[..used], found);
            let tasks =
                self.surroundings.as_mut().and_then(|own| own.feed(position, &bytes[..used]));
            found.extend(tasks.map(Found::Tasks));
            position = position.wrapping_add(used as u64);
            bytes = &bytes[used..];
            if let Some(image) = next_ring {
                self.end_ring(found);
                self.begin(position.wrapping_sub(HEADER_BYTES as u64), image);
            }
        }
    }

    pub(super) fn is_inside_ring(&self) -> bool {
        self.collecting.is_some()
    }

    pub(super) fn finish(&mut self, found: &mut Vec<Found>) {
        self.end_ring(found);
        found.extend(self.surroundings.as_mut().and_then(Surroundings::finish).map(Found::Tasks));
    }

    fn end_ring(&mut self, found: &mut Vec<Found>) {
        if let Some(Collecting { position, image, length, filled }) = self.collecting.take() {
            let mut frames = Vec::new();
            image.salvage(filled < length, &mut frames);
            found.push(Found::Ring { position, frames, is_partial: filled < length });
        }
    }

    /// Looks for the next ring's header. Returns how many of `bytes` it used, which is up to the end of that header,
    /// and an image of the ring for the caller to fill.
    fn search(&mut self, bytes: &[u8]) -> (usize, Option<Image>) {
        let seam = [&self.recent, &bytes[..bytes.len().min(HEADER_BYTES)]].concat();
        let before = self.recent.len();
        let hit = self
            .find_header(&seam)
            .map(|(end, image)| (end - before, image))
            .or_else(|| self.find_header(bytes));
        let Some((end, image)) = hit else {
            self.recent.extend(&bytes[bytes.len().saturating_sub(HEADER_BYTES)..]);
            self.recent.drain(..self.recent.len().saturating_sub(HEADER_BYTES - 1));
            return (bytes.len(), None);
        };
        self.recent.clear();
        (end, Some(image))
    }

    fn begin(&mut self, position: u64, mut image: Image) {
        let length = image.bytes().len();
        self.claimed += length as u64;
        self.surroundings.iter_mut().for_each(|own| own.note_ring(position));
        self.has_given_up = !may_expand(self.input_bytes, self.claimed);
        let ring = Collecting { position, length, image, filled: HEADER_BYTES };
        self.collecting = (!self.has_given_up).then_some(ring);
    }

    /// The offset at which the first whole header in `bytes` ends, and an image of its ring.
    fn find_header(&mut self, bytes: &[u8]) -> Option<(usize, Image)> {
        self.finder.find_iter(bytes).find_map(|signature| {
            let start = signature.checked_sub(header::SIGNATURE)?;
            let header = bytes.get(start..start + HEADER_BYTES)?;
            let later = ring::version_of(header).filter(|&version| version > VERSION);
            self.other_version = self.other_version.or(later);
            Some((start + HEADER_BYTES, Image::new(header)?))
        })
    }

    fn collect(&mut self, position: u64, bytes: &[u8], found: &mut Vec<Found>) {
        let Some(ring) = &mut self.collecting else { return };
        let offset = usize::try_from(position.wrapping_sub(ring.position)).unwrap_or(usize::MAX);
        // Bytes outside the ring end it. So does its own header coming again: that is a second dump, perhaps of a
        // later moment, which must not be mixed with the first.
        if !(HEADER_BYTES..ring.length).contains(&offset) {
            return self.end_ring(found);
        }
        let count = bytes.len().min(ring.length - offset);
        ring.image.bytes()[offset..][..count].copy_from_slice(&bytes[..count]);
        ring.filled += count;
        if offset + count == ring.length {
            self.end_ring(found);
        }
    }
}
