//! Lets a loaded bundle allocate as its host does, and so run as fast as when it is linked in.
#![allow(unsafe_code)]

use std::alloc::{self, GlobalAlloc, Layout, System};
use std::sync::OnceLock;

/// The name under which [`export!`](crate::export) publishes [`BundleAllocator::offer`].
pub const ALLOCATOR_SYMBOL: &str = "millrace_allocator_v1";

/// One side's global allocator. Its methods are those of [`GlobalAlloc`], with a size and an alignment for a layout.
#[repr(C)]
pub struct Allocator {
    alloc: unsafe extern "C" fn(usize, usize) -> *mut u8,
    alloc_zeroed: unsafe extern "C" fn(usize, usize) -> *mut u8,
    realloc: unsafe extern "C" fn(*mut u8, usize, usize, usize) -> *mut u8,
    dealloc: unsafe extern "C" fn(*mut u8, usize, usize),
}

/// Defines an [`Allocator`] whose functions call those of `$target`.
macro_rules! allocator {
    ($($target:tt)*) => {{
        unsafe extern "C" fn alloc(size: usize, align: usize) -> *mut u8 {
            // SAFETY: the caller keeps the contract of `GlobalAlloc`, and took the two from a `Layout`.
            unsafe { $($target)*alloc(Layout::from_size_align_unchecked(size, align)) }
        }
        unsafe extern "C" fn alloc_zeroed(size: usize, align: usize) -> *mut u8 {
            // SAFETY: as for `alloc`.
            unsafe { $($target)*alloc_zeroed(Layout::from_size_align_unchecked(size, align)) }
        }
        unsafe extern "C" fn realloc(block: *mut u8, size: usize, align: usize, new_size: usize) -> *mut u8 {
            // SAFETY: as for `alloc`.
            unsafe { $($target)*realloc(block, Layout::from_size_align_unchecked(size, align), new_size) }
        }
        unsafe extern "C" fn dealloc(block: *mut u8, size: usize, align: usize) {
            // SAFETY: as for `alloc`.
            unsafe { $($target)*dealloc(block, Layout::from_size_align_unchecked(size, align)) }
        }
        Allocator { alloc, alloc_zeroed, realloc, dealloc }
    }};
}

/// The global allocator of the program that names this.
pub static GLOBAL_ALLOCATOR: Allocator = allocator!(alloc::);
static SYSTEM_ALLOCATOR: Allocator = allocator!(System.);

static CHOSEN: OnceLock<&Allocator> = OnceLock::new();

/// A bundle's global allocator: the host's if that was offered before the first allocation, and
/// otherwise the system's. The choice never changes, so a block always returns to where it came from.
pub struct BundleAllocator;

impl BundleAllocator {
    pub fn offer(allocator: &'static Allocator) {
        CHOSEN.get_or_init(|| allocator);
    }
}

#[inline]
fn chosen() -> &'static Allocator {
    CHOSEN.get_or_init(|| &SYSTEM_ALLOCATOR)
}

// SAFETY: every call goes, with its own arguments, to one and the same `GlobalAlloc`.
unsafe impl GlobalAlloc for BundleAllocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see the impl.
        unsafe { (chosen().alloc)(layout.size(), layout.align()) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see the impl.
        unsafe { (chosen().alloc_zeroed)(layout.size(), layout.align()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: see the impl.
        unsafe { (chosen().realloc)(block, layout.size(), layout.align(), new_size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see the impl.
        unsafe { (chosen().dealloc)(block, layout.size(), layout.align()) }
    }
}
