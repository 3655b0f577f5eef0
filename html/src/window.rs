//! Looks at 32 bytes of a page at once. Answers are bit masks whose lowest bit is the first byte.

use wide::u8x32;

pub(super) const WIDTH: usize = 32;

#[derive(Clone, Copy)]
pub(super) struct Window(u8x32);

impl Window {
    #[inline(always)]
    pub fn new(bytes: &[u8; WIDTH]) -> Self {
        Self(u8x32::from_array(*bytes))
    }

    /// The bytes from `at` on, with NUL for those past the end.
    #[inline(always)]
    pub fn at(html: &[u8], at: usize) -> Self {
        Self(u8x32::from_array(bytes_at(html, at)))
    }

    #[inline(always)]
    pub fn any_of<const N: usize>(self, bytes: [u8; N]) -> u32 {
        self.lanes_with(bytes).to_bitmask()
    }

    /// White space and control characters: a superset of [`Self::spaces`] that costs less.
    #[inline(always)]
    pub fn spaces_controls_or<const N: usize>(self, bytes: [u8; N]) -> u32 {
        let low = self.0.min(u8x32::splat(b' ')).simd_eq(self.0);
        (low | self.lanes_with(bytes)).to_bitmask()
    }

    #[inline(always)]
    pub fn spaces(self) -> u32 {
        self.space_lanes().to_bitmask()
    }

    /// The bytes, with a plain space for each kind of white space.
    #[inline(always)]
    pub fn with_plain_spaces(self) -> [u8; WIDTH] {
        let spaces = self.space_lanes() & u8x32::splat(b' ');
        self.0.max(spaces).to_array()
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0.to_array()
    }

    #[inline(always)]
    fn space_lanes(self) -> u8x32 {
        self.lanes_with(*b" \t\n\x0c\r")
    }

    #[inline(always)]
    fn lanes_with<const N: usize>(self, bytes: [u8; N]) -> u8x32 {
        bytes.into_iter().fold(u8x32::splat(0), |lanes, byte| lanes | self.0.simd_eq(u8x32::splat(byte)))
    }
}

/// The `N` bytes from `at` on, with NUL for those past the end.
#[inline(always)]
pub(super) fn bytes_at<const N: usize>(html: &[u8], at: usize) -> [u8; N] {
    match html.get(at..at + N).and_then(<[u8]>::first_chunk) {
        Some(bytes) => *bytes,
        None => padded(html, at),
    }
}

#[cold]
fn padded<const N: usize>(html: &[u8], at: usize) -> [u8; N] {
    let tail = html.get(at..).unwrap_or_default();
    let mut bytes = [0; N];
    bytes[..tail.len()].copy_from_slice(tail);
    bytes
}

/// The bytes that come before the first one in `mask`; all if it is empty.
#[inline(always)]
pub(super) fn before_first(mask: u32) -> u32 {
    !mask & mask.wrapping_sub(1)
}

/// How many bytes come before the first one in `mask`; [`WIDTH`] if it is empty.
#[inline(always)]
pub(super) fn first(mask: u32) -> usize {
    mask.trailing_zeros() as usize
}
