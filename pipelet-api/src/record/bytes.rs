//! The one storage type under all text and in-memory content.
//!
//! It is `unsafe` because it is both the plugin boundary and the hottest spot: a record read from
//! JSON allocates nothing for its strings, and memory always returns to the library that made it.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering, fence};
use std::{fmt, ptr, slice, str};

use abi_stable::StableAbi;

const INLINE_CAPACITY: usize = 23;
const SIZE: usize = INLINE_CAPACITY + 1;
const TAG_SHIFT: u32 = 56;
const SHARED: u8 = 0x80;
/// Known to hold nothing that JSON must escape.
const PLAIN: u8 = 0x40;
const INLINE_LENGTH: u8 = 0x1f;

/// Immutable bytes that are cheap to clone and to slice.
///
/// Up to 23 bytes live in the value itself. Longer ones point into a counted buffer and keep all of
/// it alive, so copy what you mean to hold for long.
#[repr(C)]
#[derive(StableAbi)]
pub struct Bytes {
    head: Head,
    /// Little-endian. The last byte is the tag; the rest are inline bytes or the shared length.
    /// Whatever fits is inline and padded with zeros, so equal short values are equal words.
    tail: u64,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
union Head {
    /// Words, so that a value is built in registers.
    inline: [u64; 2],
    shared: Shared,
}

#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
struct Shared {
    start: *const u8,
    owner: *const Owner,
}

#[repr(C)]
#[derive(StableAbi)]
struct Owner {
    references: AtomicUsize,
    release: unsafe extern "C" fn(*const Owner),
}

impl Owner {
    #[inline]
    fn retain(&self) {
        // As in `Arc`: only leaked clones can count this far, and wrapping around would free too early.
        if self.references.fetch_add(1, Ordering::Relaxed) > isize::MAX as usize {
            std::process::abort();
        }
    }
}

#[repr(C)]
struct Buffer {
    owner: Owner,
    bytes: Vec<u8>,
}

unsafe extern "C" fn release_buffer(owner: *const Owner) {
    // SAFETY: only `Bytes::from(Vec)` names this function, for the first field of a boxed `Buffer`.
    drop(unsafe { Box::from_raw(owner.cast::<Buffer>().cast_mut()) });
}

// SAFETY: the bytes never change, and the count is atomic.
unsafe impl Send for Bytes {}
// SAFETY: as for `Send`.
unsafe impl Sync for Bytes {}

impl Bytes {
    /// A part of these bytes, without a copy.
    ///
    /// # Panics
    /// If the range is out of bounds.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        let part = &self[range.clone()];
        match self.shared() {
            Some(Shared { owner, .. }) if part.len() > INLINE_CAPACITY => {
                // SAFETY: `self` holds a reference, so the owner is alive.
                unsafe { (*owner).retain() };
                Self::from_shared(part, owner)
            }
            // A copy of fixed size is three moves, where one of the exact size is a call.
            _ => match self[range.start..].first_chunk() {
                Some(window) => Self::from_window(window, part.len()),
                None => Self::from(part),
            },
        }
    }

    /// The first `length` bytes of `window`, inline.
    #[inline]
    fn from_window(window: &[u8; SIZE], length: usize) -> Self {
        const ONES_THEN_ZEROS: [[u8; SIZE]; 2] = [[0xff; SIZE], [0; SIZE]];
        let mask = &ONES_THEN_ZEROS.as_flattened()[SIZE - length.min(INLINE_CAPACITY)..][..SIZE];
        let (words, masks) = (window.as_chunks().0, mask.as_chunks().0);
        let word = |index: usize| u64::from_ne_bytes(words[index]) & u64::from_ne_bytes(masks[index]);
        Self {
            head: Head { inline: [word(0), word(1)] },
            tail: word(2) | ((length as u64) << TAG_SHIFT).to_le(),
        }
    }

    #[inline]
    fn from_shared(bytes: &[u8], owner: *const Owner) -> Self {
        let start = bytes.as_ptr();
        Self {
            head: Head { shared: Shared { start, owner } },
            tail: (bytes.len() as u64 | u64::from(SHARED) << TAG_SHIFT).to_le(),
        }
    }

    #[inline]
    fn tag(&self) -> u8 {
        (u64::from_le(self.tail) >> TAG_SHIFT) as u8
    }

    #[inline]
    fn shared(&self) -> Option<Shared> {
        if self.tag() & SHARED == 0 {
            return None;
        }
        // SAFETY: the tag says which field of the union was written.
        Some(unsafe { self.head.shared })
    }

    #[inline]
    fn inline_head(&self) -> Option<[u64; 2]> {
        if self.tag() & SHARED != 0 {
            return None;
        }
        // SAFETY: the tag says which field of the union was written.
        Some(unsafe { self.head.inline })
    }

    /// Inline bytes with their padding and tag, for copies of fixed size.
    #[inline]
    pub(crate) fn window(&self) -> Option<&[u8; SIZE]> {
        // SAFETY: an inline value is `SIZE` initialised bytes without padding.
        (self.tag() & SHARED == 0).then(|| unsafe { &*ptr::from_ref(self).cast() })
    }

    /// Six bits that equal bytes share, and different keys mostly do not.
    #[inline]
    pub(crate) fn fingerprint(&self) -> u32 {
        let start = self.inline_head().map_or(self.len() as u64, |[first, second]| first ^ second);
        (start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as u32
    }

    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        self.tag() & PLAIN != 0
    }

    #[inline]
    fn mark_plain(&mut self) {
        self.tail |= (u64::from(PLAIN) << TAG_SHIFT).to_le();
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let (start, length) = match self.shared() {
            Some(shared) => (shared.start, (u64::from_le(self.tail) << 8 >> 8) as usize),
            None => (ptr::from_ref(self).cast(), usize::from(self.tag() & INLINE_LENGTH)),
        };
        // SAFETY: the bytes are in `self`, or in a buffer that `self` keeps alive.
        unsafe { slice::from_raw_parts(start, length) }
    }
}

impl Clone for Bytes {
    #[inline]
    fn clone(&self) -> Self {
        if let Some(Shared { owner, .. }) = self.shared() {
            // SAFETY: `self` holds a reference, so the owner is alive.
            unsafe { (*owner).retain() };
        }
        Self { head: self.head, tail: self.tail }
    }
}

impl Drop for Bytes {
    #[inline]
    fn drop(&mut self) {
        let Some(Shared { owner, .. }) = self.shared() else {
            return;
        };
        // SAFETY: the owner lives until its last reference goes, and libraries are never unloaded.
        unsafe {
            if (*owner).references.fetch_sub(1, Ordering::Release) == 1 {
                fence(Ordering::Acquire);
                ((*owner).release)(owner);
            }
        }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        if bytes.len() <= INLINE_CAPACITY {
            return Self::from(bytes.as_slice());
        }
        let owner = Owner { references: AtomicUsize::new(1), release: release_buffer };
        let buffer = Box::into_raw(Box::new(Buffer { owner, bytes }));
        // SAFETY: the box was just made, and only the last drop frees it.
        Self::from_shared(unsafe { &(*buffer).bytes }, buffer.cast())
    }
}

impl From<&[u8]> for Bytes {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        if bytes.len() > INLINE_CAPACITY {
            return Self::from(bytes.to_vec());
        }
        let mut window = [0; SIZE];
        window[..bytes.len()].copy_from_slice(bytes);
        Self::from_window(&window, bytes.len())
    }
}

impl Default for Bytes {
    #[inline]
    fn default() -> Self {
        Self::from_window(&[0; SIZE], 0)
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Bytes {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let differences = u64::from_le(self.tail ^ other.tail) & !(u64::from(PLAIN) << TAG_SHIFT);
        differences == 0
            && match self.inline_head().zip(other.inline_head()) {
                Some((left, right)) => left[0] == right[0] && left[1] == right[1],
                None => **self == **other,
            }
    }
}

impl Eq for Bytes {}

impl PartialEq<[u8]> for Bytes {
    #[inline]
    fn eq(&self, other: &[u8]) -> bool {
        let could_be = other.len() > INLINE_CAPACITY || usize::from(self.tag() & !PLAIN) == other.len();
        could_be && **self == *other
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "b\"{}\"", self.escape_ascii())
    }
}

/// An immutable string that is cheap to clone and to slice: [`Bytes`] that are valid UTF-8.
#[repr(transparent)]
#[derive(Clone, Default, PartialEq, Eq, StableAbi)]
pub struct Text(Bytes);

impl Text {
    /// Checks the bytes, and shares them.
    pub fn from_utf8(bytes: Bytes) -> Result<Self, str::Utf8Error> {
        if simdutf8::basic::from_utf8(&bytes).is_err() {
            // The quick check does not say where the fault is.
            str::from_utf8(&bytes)?;
        }
        Ok(Self(bytes))
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: every constructor takes a `str`, checks the bytes, or cuts between characters.
        unsafe { str::from_utf8_unchecked(&self.0) }
    }

    #[inline]
    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    /// A part of this text, without a copy.
    ///
    /// # Panics
    /// If the range is out of bounds or splits a character.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Self {
        assert!(self.as_str().get(range.clone()).is_some(), "a slice of text has whole characters");
        Self(self.0.slice(range))
    }

    /// The first `length` bytes of `text`, if they fit inline and more follows. It is the quickest way
    /// to make a short text.
    #[inline]
    pub(crate) fn short_prefix(text: &str, length: usize) -> Option<Self> {
        let window = text.as_bytes().first_chunk::<SIZE>()?;
        // What ends before an ASCII byte ends between characters.
        window.get(length)?.is_ascii().then(|| Self(Bytes::from_window(window, length)))
    }

    #[inline]
    pub(crate) fn marked_plain(mut self) -> Self {
        self.0.mark_plain();
        self
    }
}

impl From<&str> for Text {
    #[inline]
    fn from(text: &str) -> Self {
        Self(text.as_bytes().into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.into_bytes().into())
    }
}
