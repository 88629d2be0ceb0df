//! xxHash32 of whole words. A test holds it to the library that the host uses.
//!
//! That library takes bytes at any address. On a core with no unaligned load, it takes three times
//! the instructions.

const PRIMES: [u32; 5] = [0x9E37_79B1, 0x85EB_CA77, 0xC2B2_AE3D, 0x27D4_EB2F, 0x1656_67B1];

/// The same as [`tracecore_wire::frame::check`] of these words' bytes.
#[inline(never)]
pub(crate) fn check(words: &[u32]) -> u32 {
    let [p1, p2, p3, p4, p5] = PRIMES;
    let mix = |lane: u32, word: u32| {
        lane.wrapping_add(word.wrapping_mul(p2)).rotate_left(13).wrapping_mul(p1)
    };
    let (stripes, rest) = words.as_chunks();
    let mut hash = p5;
    if !stripes.is_empty() {
        let [mut a, mut b, mut c, mut d] = [p1.wrapping_add(p2), p2, 0, p1.wrapping_neg()];
        for &[first, second, third, fourth] in stripes {
            [a, b, c, d] = [mix(a, first), mix(b, second), mix(c, third), mix(d, fourth)];
        }
        hash = (a.rotate_left(1).wrapping_add(b.rotate_left(7)))
            .wrapping_add(c.rotate_left(12).wrapping_add(d.rotate_left(18)));
    }
    hash = hash.wrapping_add(size_of_val(words) as u32);
    for word in rest {
        hash = hash.wrapping_add(word.wrapping_mul(p3)).rotate_left(17).wrapping_mul(p4);
    }
    hash = (hash ^ hash >> 15).wrapping_mul(p2);
    hash = (hash ^ hash >> 13).wrapping_mul(p3);
    hash ^ hash >> 16
}

#[cfg(all(test, not(loom)))]
#[test]
fn it_agrees_with_the_library_at_every_length() {
    let words: std::vec::Vec<u32> = (1..=70u32).map(|n| n.wrapping_mul(0x0123_4567)).collect();
    for words in (0..=words.len()).map(|length| &words[..length]) {
        assert_eq!(check(words), tracecore_wire::frame::check(bytemuck::cast_slice(words)));
    }
}
