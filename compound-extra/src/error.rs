//! What can be wrong with a compound or a member. The host adds which one it is.

use std::fmt::Display;
use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Flaw {
    #[error("it is damaged or cut short ({0}); fetch the archive again")]
    Damaged(String),
    #[error("the members after this one cannot be read, because it is damaged; fetch the archive again")]
    RestLost,
    #[error("it is encrypted, and no password is set; give one in the compound configuration")]
    Encrypted,
    #[error("it is encrypted, and the password is wrong or the archive is damaged")]
    WrongPassword,
    #[error("{0} is not supported; pack the archive again without it")]
    Unsupported(String),
    #[error("it is not {0}; check its name and its content")]
    NotA(&'static str),
    #[error("its lines end in CR alone; convert them to LF or CRLF")]
    BareCarriageReturns,
    #[error("a message has more than {0} bytes; raise maxMessageSize for its handler")]
    MessageTooLarge(u64),
}

impl Flaw {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<Flaw> for io::Error {
    fn from(flaw: Flaw) -> Self {
        Self::new(io::ErrorKind::InvalidData, flaw)
    }
}
