//! xxHash32 of whole halfwords, for the check in each frame and for a build's identity.
//!
//! It must give the same hash as `xxhash-rust`, which the host uses, and a test checks that.
//!
//! The target does not use that library because it accepts bytes at any address. On a core with no unaligned load,
//! that takes twice the instructions.

const PRIMES: [u32; 5] = [0x9E37_79B1, 0x85EB_CA77, 0xC2B2_AE3D, 0x27D4_EB2F, 0x1656_67B1];

/// The hash of these halfwords' bytes.
#[inline(never)]
pub(crate) fn xxh32(halfwords: &[u16], seed: u32) -> u32 {
    let [p1, p2, p3, p4, p5] = PRIMES;
    let (pairs, odd) = halfwords.as_chunks();
    let (stripes, rest) = pairs.as_chunks();
    let mut hash = match bytemuck::try_cast_slice::<_, [u32; 4]>(stripes) {
        _ if stripes.is_empty() => seed.wrapping_add(p5),
        // A whole page is usually aligned to 4 bytes. RISC-V can then load each word with one instruction, where it
        // would need four to put the word together from two halfwords.
        Ok(aligned) if cfg!(riscv) => mix_stripes(aligned, seed, |word| word),
        _ => mix_stripes(stripes, seed, word),
    };
    hash = hash.wrapping_add(size_of_val(halfwords) as u32);
    for &pair in rest {
        hash = hash.wrapping_add(word(pair).wrapping_mul(p3)).rotate_left(17).wrapping_mul(p4);
    }
    for &byte in bytemuck::must_cast_slice::<u16, u8>(odd) {
        hash = hash.wrapping_add(u32::from(byte).wrapping_mul(p5)).rotate_left(11).wrapping_mul(p1);
    }
    hash = (hash ^ hash >> 15).wrapping_mul(p2);
    hash = (hash ^ hash >> 13).wrapping_mul(p3);
    hash ^ hash >> 16
}

#[inline(always)]
fn mix_stripes<T: Copy>(stripes: &[[T; 4]], seed: u32, word: impl Fn(T) -> u32) -> u32 {
    let [p1, p2, ..] = PRIMES;
    let mut b = seed.wrapping_add(p2);
    let [mut a, mut c, mut d] = [b.wrapping_add(p1), seed, seed.wrapping_sub(p1)];
    for &[first, second, third, fourth] in stripes {
        [a, b, c, d] =
            [mix(a, word(first)), mix(b, word(second)), mix(c, word(third)), mix(d, word(fourth))];
    }
    (a.rotate_left(1).wrapping_add(b.rotate_left(7)))
        .wrapping_add(c.rotate_left(12).wrapping_add(d.rotate_left(18)))
}

#[inline(always)]
fn mix(lane: u32, word: u32) -> u32 {
    lane.wrapping_add(word.wrapping_mul(PRIMES[1])).rotate_left(13).wrapping_mul(PRIMES[0])
}

#[inline(always)]
fn word([low, high]: [u16; 2]) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

#[cfg(all(test, not(loom)))]
#[test]
fn it_agrees_with_the_library_at_every_length() {
    let all: std::vec::Vec<u16> = (1..=255u16).map(|n| n.wrapping_mul(0x4567)).collect();
    for (header, records) in (0..=all.len()).map(|length| all.split_at(length)) {
        let [header_bytes, record_bytes] = [header, records].map(bytemuck::cast_slice);
        let expected = tracecore_wire::frame::check(header_bytes, record_bytes);
        assert_eq!(xxh32(records, xxh32(header, 0)), expected);
    }
}
