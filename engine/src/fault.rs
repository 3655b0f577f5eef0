use std::fmt::{self, Display};

use millrace_xml::{QName, xpath::EvaluationError};
use serde::{Deserialize, Serialize};

use crate::names::{BPEL, MILLRACE, PROC};

/// A BPEL fault: something that went wrong in a running instance.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Details {
    name: QName,
    cause: String,
    activity: Option<String>,
}

impl Fault {
    #[cold]
    fn new(namespace: &str, name: &str, cause: impl Display) -> Self {
        Self(Box::new(Details {
            name: QName::new(namespace, name),
            cause: cause.to_string(),
            activity: None,
        }))
    }

    /// One of the faults that WS-BPEL defines.
    pub(crate) fn standard(name: &str, cause: impl Display) -> Self {
        Self::new(BPEL, name, cause)
    }

    /// One of Millrace's own.
    pub(crate) fn engine(name: &str, cause: impl Display) -> Self {
        Self::new(MILLRACE, name, cause)
    }

    pub(crate) fn pipelet(cause: impl Display) -> Self {
        Self::new(PROC, "pipeletError", cause)
    }

    /// Notes where the fault arose, unless that is known already.
    pub(crate) fn raised_at(mut self, activity: impl Display) -> Self {
        self.0.activity.get_or_insert_with(|| activity.to_string());
        self
    }

    pub fn name(&self) -> &QName {
        &self.0.name
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Where it arose, as `Process/activity@line`.
    pub fn activity(&self) -> Option<&str> {
        self.0.activity.as_deref()
    }
}

impl From<EvaluationError> for Fault {
    fn from(error: EvaluationError) -> Self {
        Self::standard("subLanguageExecutionFault", error)
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.name().local)?;
        if let Some(activity) = self.activity() {
            write!(f, " in {activity}")?;
        }
        write!(f, ": {}", self.cause())
    }
}

impl std::error::Error for Fault {}
