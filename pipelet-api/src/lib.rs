//! Everything that a Millrace plugin needs. A *bundle* is a library of *pipelets*, which process
//! records, and *compound handlers*, which open archives.
//!
//! ```
//! use pipelet_api::{Call, Host, Pipelet, Record, Result, Text, testing::Harness};
//!
//! struct Stamp;
//!
//! #[derive(serde::Deserialize)]
//! struct Settings {
//!     target: Text,
//! }
//!
//! impl Pipelet for Stamp {
//!     type Settings = Settings;
//!
//!     fn configure(_: &Settings, _: &Host) -> Result<Self> {
//!         Ok(Stamp)
//!     }
//!
//!     fn process(&self, settings: &Settings, record: &mut Record, _: &mut Call) -> Result<()> {
//!         record.set(&settings.target, "stamped");
//!         Ok(())
//!     }
//! }
//!
//! let stamp = Harness::new::<Stamp>(r#"{"target":"state"}"#)?;
//! assert_eq!(stamp.process_json("{}")?, r#"{"state":"stamped"}"#);
//! # Ok::<(), pipelet_api::Error>(())
//! ```
//!
//! [`bundle!`] declares the bundle, [`register!`] adds a part with its [`Manifest`], and
//! [`export!`] makes the library loadable.

pub mod abi;
mod bundle;
#[cfg(feature = "charset")]
pub mod charset;
mod compound;
mod content;
mod error;
mod host;
pub mod io;
pub mod json;
pub mod manifest;
mod pipelet;
mod record;
mod settings;
mod split;
pub mod testing;
pub mod xml;

pub use compound::{CompoundHandler, Member, MemberContent, Members};
pub use content::{Attachment, Content, Cursor, RandomAccess, ReadAt, Reader};
pub use error::{Error, Result};
pub use host::{Host, Level, Services};
pub use manifest::Manifest;
pub use pipelet::{Batch, BatchPipelet, Call, Pipelet};
pub use record::{Bytes, Decimal, Key, Map, Record, Seq, Text, TypeError, Value};
pub use split::{Parts, Split, SplitOptions};

#[doc(hidden)]
pub use {abi_stable, inventory};

/// How deep JSON and XML may nest, unless the caller names another limit.
pub const DEFAULT_NESTING_LIMIT: usize = 256;

/// The environment variable with the token of the host's API. A program that a plugin starts must not get it.
pub const TOKEN_VARIABLE: &str = "MILLRACE_TOKEN";
