//! Opens tar, gzip, bzip2, xz, zstd, 7z and mail, and whatever an external program can unpack.
//!
//! Most of these can only be read from front to back, so their members are
//! [streamed](pipelet_api::MemberContent::Streamed).

mod compressed;
mod decoder;
mod error;
mod mail;
mod meter;
mod program;
mod relay;
mod seven_zip;
mod sparse;
mod tarball;

pub use compressed::CompressedHandler;
pub use mail::{MailHandler, MailboxHandler};
pub use program::{HelpHandler, ProgramHandler};
pub use seven_zip::SevenZipHandler;
pub use tarball::TarHandler;

/// The buffer of every stream that is read here.
const READ_BYTES: usize = 64 << 10;

pipelet_api::bundle!();
pipelet_api::register!(CompoundHandler: TarHandler, "TarHandler.json");
pipelet_api::register!(CompoundHandler: CompressedHandler, "CompressedHandler.json");
pipelet_api::register!(CompoundHandler: SevenZipHandler, "SevenZipHandler.json");
pipelet_api::register!(CompoundHandler: MailHandler, "MailHandler.json");
pipelet_api::register!(CompoundHandler: MailboxHandler, "MailboxHandler.json");
pipelet_api::register!(CompoundHandler: ProgramHandler, "ProgramHandler.json");
pipelet_api::register!(CompoundHandler: HelpHandler, "HelpHandler.json");
