//! The plugin boundary, as a host sees it. Plugin authors need nothing from here.
//!
//! Only types with a checked, stable layout cross it, and nothing is serialised. A trait or the
//! [`Bundle`] table may gain entries at its end; no other layout may change.

mod allocator;
mod guard;
mod handler;
pub(crate) mod objects;
mod overrides;
mod pipelet;
mod table;

pub use allocator::{ALLOCATOR_SYMBOL, Allocator, BundleAllocator, GLOBAL_ALLOCATOR};
pub(crate) use guard::{Guarded, guard};
pub use handler::{HandlerClass, HandlerInstance};
pub use pipelet::{Outcomes, PipeletClass, PipeletInstance};
pub use table::{API_VERSION, Bundle, BundleTable, ENTRY_SYMBOL, Part};
