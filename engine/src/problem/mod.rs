//! Everything that can be wrong with a deployment's files, and how to put it right.

mod general;
mod violation;

pub use general::Problem;
pub use violation::Violation;

use crate::Severity;

/// Declares an error type from rows of a variant, its message and its fix.
macro_rules! with_fixes {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $(($($field:ty),+))?: $message:tt, $fix:tt;)+ }) => {
        $(#[$doc])*
        #[derive(Debug, thiserror::Error)]
        #[non_exhaustive]
        pub enum $name {
            $(#[error($message)] $variant $(($($field),+))?,)+
        }

        impl $name {
            fn own_fix(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $fix,)+
                }
            }
        }
    };
}
use with_fixes;

impl Problem {
    pub fn severity(&self) -> Severity {
        match self {
            Self::NeverMatches(_)
            | Self::CopiesKey(..)
            | Self::LosesResult
            | Self::UnknownSetting(_)
            | Self::XPath2
            | Self::EmptyExpression
            | Self::Blinded(_)
            | Self::Uncorrelated
            | Self::NeverReplied(..)
            | Self::NeverInitiated(..)
            | Self::BadTime(..)
            | Self::NotInDeployment(..)
            | Self::NoWebAddress(..)
            | Self::UnboundOperation(..)
            | Self::Stylesheet(..)
            | Self::IgnoredByDescriptor(_)
            | Self::AwaitedClass(_)
            | Self::UnknownParameter(_) => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// The code of WS-BPEL's static rule, such as `SA00023`, if one applies.
    pub fn rule(&self) -> Option<String> {
        match self {
            Self::Rule(violation) => Some(format!("SA{:05}", violation.number())),
            // What the file should define is then not imported.
            Self::MissingImport(_) => Some("SA00010".into()),
            _ => None,
        }
    }
}

impl From<Violation> for Problem {
    fn from(violation: Violation) -> Self {
        Self::Rule(violation)
    }
}
