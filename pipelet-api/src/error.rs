use std::fmt::{self, Display, Write};

use abi_stable::{StableAbi, std_types::RString};

use crate::{Map, Value};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a pipelet or handler failed, in words for the user.
///
/// `?` makes one from any [`std::error::Error`], with its chain of causes.
#[repr(C)]
#[derive(Clone, PartialEq, Eq, StableAbi)]
pub struct Error {
    message: RString,
    details: Map,
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        let message = message.to_string().into();
        Self { message, details: Map::new() }
    }

    /// Says where it happened: `context: message`.
    #[must_use]
    pub fn context(self, context: impl Display) -> Self {
        Self { message: format!("{context}: {self}").into(), ..self }
    }

    /// Adds a fact for a program to read, where the message is for people.
    #[must_use]
    pub fn with_detail(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.details.set(name, value);
        self
    }

    pub fn details(&self) -> &Map {
        &self.details
    }

    pub fn message(&self) -> &str {
        &self.message
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            let cause = cause.to_string();
            if !message.contains(&cause) {
                let _ = write!(message, ": {cause}");
            }
        }
        Self::new(message)
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error.message.into_string())
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}
