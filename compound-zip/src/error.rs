//! What can be wrong with an archive or a member. The host adds which one it is.

use std::io;

use rawzip::CompressionMethod;

#[derive(Debug, thiserror::Error)]
pub enum ArchiveError {
    #[error("the zip directory is missing: the file is cut short or is no zip archive; fetch it again")]
    NoDirectory,
    #[error("the zip directory is damaged ({0}); fetch the archive again")]
    DamagedDirectory(rawzip::Error),
    #[error("the zip directory is damaged (it has {found} of {declared} entries); fetch the archive again")]
    MissingEntries { found: u64, declared: u64 },
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl From<rawzip::Error> for ArchiveError {
    fn from(error: rawzip::Error) -> Self {
        match error.into_kind() {
            rawzip::ErrorKind::MissingEndOfCentralDirectory => Self::NoDirectory,
            rawzip::ErrorKind::IO(error) => Self::Io(error),
            other => Self::DamagedDirectory(other.into()),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MemberError {
    #[error("the member is encrypted, and no password is set; give one in the compound configuration")]
    Encrypted,
    #[error("the member is encrypted, and the password is wrong")]
    WrongPassword,
    #[error("the member is encrypted, and the password is wrong or the member is damaged")]
    WrongPasswordOrDamaged,
    #[error("the member is encrypted with a cipher that is not supported; pack it again with AES")]
    UnsupportedCipher,
    #[error("compression method {0} is not supported; pack the member again with deflate")]
    UnsupportedMethod(CompressionMethod),
    #[error("the member overlaps another, as in a zip bomb; fetch the archive again")]
    Overlap,
    #[error("the member lies outside the archive, which is damaged or one part of a split archive")]
    OutOfBounds,
    #[error("the member is damaged ({0}); fetch the archive again")]
    Damaged(#[from] Damage),
}

#[derive(Debug, thiserror::Error)]
pub enum Damage {
    #[error("its header cannot be read: {0}")]
    Header(rawzip::Error),
    #[error("it cannot be unpacked: {0}")]
    Stream(io::Error),
    #[error("it does not hold the {0} bytes that it declares")]
    Size(u64),
    #[error("its CRC checksum is {found:08x}, not {declared:08x}")]
    Checksum { found: u32, declared: u32 },
}

impl From<Damage> for io::Error {
    fn from(damage: Damage) -> Self {
        MemberError::from(damage).into()
    }
}

impl From<MemberError> for io::Error {
    fn from(error: MemberError) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}
