//! Finding the ends of strings and numbers.

use wide::u8x16;

/// The first quote, backslash or control character at or after `from`.
#[inline]
pub(super) fn find_special(bytes: &[u8], mut from: usize) -> Option<usize> {
    while let Some(block) = bytes.get(from..)?.first_chunk() {
        let mask = special_mask(*block);
        if mask != 0 {
            return Some(from + mask.trailing_zeros() as usize);
        }
        from += block.len();
    }
    let rest = bytes.len() - from;
    match bytes.last_chunk() {
        Some(block) => {
            let mask = special_mask(*block) >> (block.len() - rest);
            (mask != 0).then(|| from + mask.trailing_zeros() as usize)
        }
        None => (from..bytes.len()).find(|&at| matches!(bytes[at], b'"' | b'\\' | ..0x20)),
    }
}

/// The length of a string without escapes that closes within 24 bytes, as keys and most values do.
#[inline]
pub(super) fn short_plain_length(bytes: &[u8]) -> Option<usize> {
    let window: &[u8; 24] = bytes.first_chunk()?;
    let mut mask = special_mask(*window.first_chunk()?);
    if mask == 0 {
        mask = special_mask(*window.last_chunk()?) << 8;
    }
    let length = mask.trailing_zeros() as usize;
    (*window.get(length)? == b'"').then_some(length)
}

#[inline]
fn special_mask(block: [u8; 16]) -> u32 {
    let block = u8x16::from_array(block);
    let is = |byte| block.simd_eq(u8x16::splat(byte));
    let is_control = block.min(u8x16::splat(0x1f)).simd_eq(block);
    (is(b'"') | is(b'\\') | is_control).to_bitmask()
}

/// A whole number from 1 up that cannot overflow, with its length.
#[inline]
pub(super) fn small_natural(bytes: &[u8]) -> Option<(i64, usize)> {
    let mut number = 0;
    for (length, &byte) in bytes.iter().enumerate().take(18) {
        match byte {
            b'0'..=b'9' => number = number * 10 + i64::from(byte - b'0'),
            b'.' | b'e' | b'E' => break,
            _ => return (length > 0 && bytes[0] != b'0').then_some((number, length)),
        }
    }
    None
}

/// The length of the JSON number that `bytes` starts with.
#[inline]
pub(crate) fn number_length(bytes: &[u8]) -> Option<usize> {
    let digits_from = |start: usize| {
        let count = bytes.get(start..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(start + count)
    };
    let start = usize::from(bytes.first() == Some(&b'-'));
    let mut end = digits_from(start)?;
    if bytes[start] == b'0' && end > start + 1 {
        return None;
    }
    if bytes.get(end) == Some(&b'.') {
        end = digits_from(end + 1)?;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let sign = usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        end = digits_from(end + 1 + sign)?;
    }
    Some(end)
}
