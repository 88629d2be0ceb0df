//! Unwraps a saved file: gzip, the zlib stream of `atrace -z`, UTF-16, or UTF-8's byte order mark.
//!
//! The wrapping is recognised from the file's first bytes. Input that has none passes through unchanged.

use crate::error::{Result, fail};
use crate::trace::limits::may_expand;
use encoding_rs::{Decoder, Encoding, UTF_8, UTF_16BE, UTF_16LE};
use flate2::write::MultiGzDecoder;
use flate2::{Decompress, FlushDecompress, Status};
use std::io::Write;

const SNIFFED: usize = 16;
const MAX_LAYERS: u8 = 4;
/// gzip is fed this many bytes at a time. They unpack to at most about 256 KiB, which bounds the buffer.
const GZIP_PIECE: usize = 256;
/// What atrace prints before a compressed trace. The final `x` is already the first byte of the zlib stream.
const ATRACE: [&[u8]; 2] = [b"TRACE:\nx", b"capturing trace... done\nTRACE:\nx"];

enum Layer {
    Undecided(Vec<u8>),
    Plain,
    Gzip(Box<MultiGzDecoder<Vec<u8>>>, Box<Layers>),
    /// `None` once the zlib stream has ended properly.
    Zlib(Option<Decompress>),
    Utf16(Decoder),
}

struct Layers {
    layer: Layer,
    depth: u8,
    /// Whether a compressed layer was damaged or cut short. What came before that point is kept.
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

    /// Returns whether a compressed layer was broken.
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
                // Wait for more bytes only if the first ones could begin a wrapping, so that a slow link is not held
                // up.
                let may_be_wrapped = matches!(
                    first[..],
                    [0x1F | 0xEF | 0xFE | 0xFF | 0, ..] | [_] | [_, 0, ..] | []
                );
                let may_be_atrace =
                    ATRACE.iter().any(|own| own.len() > first.len() && own.starts_with(first));
                let must_wait = may_be_atrace || (may_be_wrapped && first.len() < SNIFFED);
                if must_wait { Ok(()) } else { self.decide(take) }
            }
            Layer::Plain => take(bytes),
            Layer::Gzip(gzip, inner) => bytes.chunks(GZIP_PIECE).try_for_each(|piece| {
                self.is_broken =
                    self.is_broken || gzip.write_all(piece).and_then(|()| gzip.flush()).is_err();
                inner.feed(&std::mem::take(gzip.get_mut()), take)
            }),
            Layer::Zlib(stream) => {
                let mut rest = bytes;
                while let Some(zlib) = stream.as_mut().filter(|_| !self.is_broken) {
                    let (mut text, read_before) = (Vec::with_capacity(1 << 16), zlib.total_in());
                    let status = zlib.decompress_vec(rest, &mut text, FlushDecompress::None);
                    rest = &rest[(zlib.total_in() - read_before) as usize..];
                    take(&text)?;
                    match status {
                        Ok(Status::StreamEnd) => *stream = None,
                        Ok(_) if text.is_empty() => break,
                        Ok(_) => {}
                        Err(_) => self.is_broken = true,
                    }
                }
                Ok(())
            }
            Layer::Utf16(decoder) => {
                let mut text = String::with_capacity(2 * bytes.len() + 8);
                let _ = decoder.decode_to_string(bytes, &mut text, false);
                take(text.as_bytes())
            }
        }
    }

    fn finish(&mut self, take: Take) -> Result<bool> {
        if let Layer::Undecided(_) = self.layer {
            self.decide(take)?;
        }
        let Layer::Gzip(gzip, inner) = &mut self.layer else {
            return Ok(matches!(self.layer, Layer::Zlib(Some(_))));
        };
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
        } else if let Some(opening) = ATRACE.iter().find(|own| first.starts_with(own)) {
            self.layer = Layer::Zlib(Some(Decompress::new(true)));
            return self.feed(&first[opening.len() - 1..], take);
        } else if let Some(encoding) =
            [UTF_16LE, UTF_16BE].into_iter().find(|own| is_text(&first, own))
        {
            self.layer = Layer::Utf16(encoding.new_decoder_with_bom_removal());
        } else if let Some((_, mark)) = Encoding::for_bom(&first).filter(|(own, _)| *own == UTF_8) {
            // Only drop the mark. The rest may hold binary frames, which decoding as UTF-8 would corrupt.
            return self.feed(&first[mark..], take);
        }
        self.feed(&first, take)
    }
}

/// Whether the first bytes are printable ASCII in `encoding`. A byte order mark alone proves nothing, since a memory
/// dump may begin with the same bytes.
fn is_text(first: &[u8], encoding: &'static Encoding) -> bool {
    let Some(first) = first.get(..SNIFFED) else { return false };
    let is_plain = |letter| matches!(letter, '\t' | '\n' | '\r' | '\x1B' | ' '..='~');
    encoding.decode_with_bom_removal(first).0.chars().all(is_plain)
}
