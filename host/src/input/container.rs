//! gzip and UTF-16, which are told by a file's first bytes.

use crate::error::{Result, fail};
use crate::trace::limits::may_expand;
use flate2::write::MultiGzDecoder;
use std::io::Write;

const SNIFFED: usize = 16;
const MAX_LAYERS: u8 = 4;
/// So many compressed bytes give at most about 256 KiB.
const GZIP_PIECE: usize = 256;

enum Layer {
    Undecided(Vec<u8>),
    Plain,
    Gzip(Box<MultiGzDecoder<Vec<u8>>>, Box<Layers>),
    /// With the place of the low byte in each unit, and the bytes so far.
    Utf16 {
        low: usize,
        pending: Vec<u8>,
    },
}

struct Layers {
    layer: Layer,
    depth: u8,
    /// Whether a gzip layer was damaged or cut short. What came before that point is kept.
    is_broken: bool,
}

impl Default for Layers {
    fn default() -> Self {
        Self { layer: Layer::Undecided(Vec::new()), depth: 0, is_broken: false }
    }
}

type Take<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Default)]
pub(crate) struct Container {
    layers: Layers,
    packed: u64,
    unpacked: u64,
}

impl Container {
    pub(crate) fn feed(&mut self, bytes: &[u8], take: Take) -> Result<()> {
        self.packed += bytes.len() as u64;
        self.layers.feed(bytes, &mut limited(self.packed, &mut self.unpacked, take))
    }

    /// Returns whether a gzip layer was broken.
    pub(crate) fn finish(&mut self, take: Take) -> Result<bool> {
        self.layers.finish(&mut limited(self.packed, &mut self.unpacked, take))
    }
}

fn limited(packed: u64, unpacked: &mut u64, take: Take) -> impl FnMut(&[u8]) -> Result<()> {
    move |bytes| {
        *unpacked += bytes.len() as u64;
        if !may_expand(packed, *unpacked) {
            fail!(
                "it unpacks to more than 256 MiB and 200 times its size. If that is right, \
                 pipe it in: gunzip -c FILE | tracehost decode -"
            );
        }
        take(bytes)
    }
}

impl Layers {
    fn feed(&mut self, bytes: &[u8], take: Take) -> Result<()> {
        match &mut self.layer {
            Layer::Undecided(first) => {
                first.extend(bytes);
                // Anything else is passed on at once, so that a slow link is not held up.
                let may_be_wrapped =
                    matches!(first[..], [0x1F | 0xFE | 0xFF | 0, ..] | [_] | [_, 0, ..] | []);
                if first.len() >= SNIFFED || !may_be_wrapped { self.decide(take) } else { Ok(()) }
            }
            Layer::Plain => take(bytes),
            Layer::Gzip(gzip, inner) => bytes.chunks(GZIP_PIECE).try_for_each(|piece| {
                self.is_broken =
                    self.is_broken || gzip.write_all(piece).and_then(|()| gzip.flush()).is_err();
                inner.feed(&std::mem::take(gzip.get_mut()), take)
            }),
            Layer::Utf16 { low, pending } => {
                pending.extend(bytes);
                let (units, rest) = pending.as_chunks::<2>();
                let text = char::decode_utf16(
                    units.iter().map(|unit| u16::from_le_bytes([unit[*low], unit[1 - *low]])),
                );
                let text: String =
                    text.map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
                *pending = rest.to_vec();
                take(text.as_bytes())
            }
        }
    }

    fn finish(&mut self, take: Take) -> Result<bool> {
        if let Layer::Undecided(_) = self.layer {
            self.decide(take)?;
        }
        let Layer::Gzip(gzip, inner) = &mut self.layer else { return Ok(false) };
        self.is_broken |= gzip.try_finish().is_err();
        inner.feed(&std::mem::take(gzip.get_mut()), take)?;
        Ok(inner.finish(take)? || self.is_broken)
    }

    fn decide(&mut self, take: Take) -> Result<()> {
        let Layer::Undecided(first) = std::mem::replace(&mut self.layer, Layer::Plain) else {
            return Ok(());
        };
        if first.starts_with(&[0x1F, 0x8B, 8]) {
            if self.depth == MAX_LAYERS {
                fail!("it is compressed more than {MAX_LAYERS} times over. Unpack it first");
            }
            let inner = Self { depth: self.depth + 1, ..Self::default() };
            self.layer = Layer::Gzip(Box::new(MultiGzDecoder::new(Vec::new())), Box::new(inner));
        } else if let Some(low) = (0..2).find(|&low| is_utf16(&first, low)) {
            self.layer = Layer::Utf16 { low, pending: Vec::new() };
        }
        self.feed(&first, take)
    }
}

/// RAM may begin like a byte order mark, so the units after it must be text too.
fn is_utf16(first: &[u8], low: usize) -> bool {
    let Some(first) = first.first_chunk::<SNIFFED>() else { return false };
    let mut units =
        first.as_chunks::<2>().0.iter().map(|unit| u16::from_le_bytes([unit[low], unit[1 - low]]));
    units.all(|unit| matches!(unit, 0xFEFF | 0x09 | 0x0A | 0x0D | 0x1B | 0x20..=0x7E))
}
