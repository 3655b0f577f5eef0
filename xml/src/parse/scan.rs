//! Searches that mostly end within a few bytes, where a call of `memchr` costs more than the search.

use wide::u8x16;

/// The place of the first of these bytes from `start`, or else the end.
#[inline(always)]
pub fn until<const N: usize>(bytes: &[u8], mut start: usize, stops: [u8; N]) -> usize {
    while let Some(block) = bytes[start..].first_chunk() {
        let block = u8x16::from_array(*block);
        let hits = stops
            .iter()
            .fold(u8x16::ZERO, |hits, stop| hits | block.simd_eq(u8x16::splat(*stop)))
            .to_bitmask();
        if hits != 0 {
            return start + hits.trailing_zeros() as usize;
        }
        start += 16;
    }
    start + bytes[start..].iter().take_while(|byte| !stops.contains(byte)).count()
}

#[inline(always)]
pub fn past_space(bytes: &[u8], mut start: usize) -> usize {
    while matches!(bytes.get(start), Some(b' ' | b'\t' | b'\n' | b'\r')) {
        start += 1;
    }
    start
}

/// Whether what comes before is a name is checked later.
#[inline(always)]
pub fn name_end(bytes: &[u8], start: usize) -> usize {
    until(bytes, start, *b" >=/\n\t\r")
}
