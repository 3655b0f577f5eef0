use std::fmt::{self, Display};
use std::sync::Arc;
use std::time::Duration;

use millrace_xml::xpath::EvaluationError;
use millrace_xml::{Builder, QName};
use serde::{Deserialize, Serialize};

use crate::element::lists;
use crate::names::{BPEL, MILLRACE, ODE_RECOVERY};
use crate::wsdl::pipelet_error;
use crate::{Blackboard, Content, DataType, Handle, Message, Part};

/// The standard faults, but for `joinFailure`.
const EXITING: &str = "ambiguousReceive completionConditionFailure conflictingReceive conflictingRequest \
    correlationViolation invalidBranchCondition invalidExpressionValue invalidVariables mismatchedAssignmentFailure \
    missingReply missingRequest scopeInitializationFailure selectionFailure subLanguageExecutionFault \
    uninitializedPartnerRole uninitializedVariable unsupportedReference xsltInvalidSource xsltStylesheetNotFound";

/// Whether `exitOnStandardFault` applies to a fault of this name.
pub(crate) fn is_exiting(name: &QName) -> bool {
    name.namespace == BPEL && lists(EXITING, &name.local)
}

/// A BPEL fault: something that went wrong in a running instance.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    name: QName,
    cause: String,
    activity: Option<String>,
    data: Option<(DataType, Message)>,
    is_told: bool,
}

impl Fault {
    #[cold]
    pub fn new(name: QName, cause: impl Display) -> Self {
        Self(Box::new(Details { name, cause: cause.to_string(), activity: None, data: None, is_told: false }))
    }

    /// One of the faults that WS-BPEL defines.
    pub(crate) fn standard(name: &str, cause: impl Display) -> Self {
        Self::new(QName::new(BPEL, name), cause)
    }

    pub(crate) fn in_sublanguage(cause: impl Display) -> Self {
        Self::standard("subLanguageExecutionFault", cause)
    }

    pub(crate) fn mismatch(cause: impl Display) -> Self {
        Self::standard("mismatchedAssignmentFailure", cause)
    }

    /// One of Millrace's own.
    pub fn engine(name: &str, cause: impl Display) -> Self {
        Self::new(QName::new(MILLRACE, name), cause)
    }

    pub fn timeout(limit: Duration) -> Self {
        Self::engine(
            "timeout",
            format_args!("the call took longer than pipeline.timeout, which is {limit:?}"),
        )
    }

    /// A partner could not be reached, or gave no answer that means anything. It has Apache ODE's name.
    pub fn partner_failure(cause: impl Display) -> Self {
        Self::new(QName::new(ODE_RECOVERY, "activityFailure"), cause)
    }

    pub(crate) fn is_partner_failure(&self) -> bool {
        self.name().as_name().is(ODE_RECOVERY, "activityFailure") && self.activity().is_none()
    }

    pub(crate) fn pipelet(cause: impl Display) -> Self {
        let (fault, mut element) = (Self::new(pipelet_error(), cause), Builder::new());
        element.start_element(fault.name().as_name());
        element.text(fault.cause());
        let data = Message([Part::Element(Arc::new(element.finish()))].into_iter().collect());
        fault.with_data(DataType::Value(Content::Element(pipelet_error())), data)
    }

    /// `data` has one part, unless it is of a message type.
    pub fn with_data(mut self, declared: DataType, data: Message) -> Self {
        self.0.data = Some((declared, data));
        self
    }

    /// Notes where the fault arose, unless that is known already.
    pub(crate) fn raised_at(mut self, activity: impl Display) -> Self {
        self.0.activity.get_or_insert_with(|| activity.to_string());
        self
    }

    /// Notes that a sender has got it as its answer.
    pub(crate) fn mark_told(&mut self) {
        self.0.is_told = true;
    }

    /// Whether somebody has heard of it, so that it is not lost if it ends its instance.
    pub(crate) fn is_told(&self) -> bool {
        self.0.is_told
    }

    /// The same with any records in its data as XML, so that it can leave their blackboard.
    pub(crate) fn detached(mut self, board: &Blackboard) -> Self {
        for part in self.0.data.iter_mut().flat_map(|(_, data)| &mut data.0) {
            part.detach(board);
        }
        self
    }

    pub(crate) fn handles_mut(&mut self) -> impl Iterator<Item = &mut Handle> {
        self.0.data.iter_mut().flat_map(|(_, data)| data.handles_mut())
    }

    pub(crate) fn forget_data(&mut self) {
        self.0.data = None;
    }

    /// Whether it is this one of Millrace's own, and comes from no activity. An activity that throws it
    /// passes on what happened to some other message.
    pub fn is_refusal(&self, name: &str) -> bool {
        self.is_engine(name) && self.activity().is_none()
    }

    pub fn name(&self) -> &QName {
        &self.0.name
    }

    /// Whether it is the one of [Millrace's own](Self::engine) that has this name.
    pub fn is_engine(&self, name: &str) -> bool {
        self.name().as_name().is(MILLRACE, name)
    }

    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// Where it arose, as `Process/activity@line`.
    pub fn activity(&self) -> Option<&str> {
        self.0.activity.as_deref()
    }

    pub fn data(&self) -> Option<&(DataType, Message)> {
        self.0.data.as_ref()
    }
}

impl From<EvaluationError> for Fault {
    fn from(error: EvaluationError) -> Self {
        Self::in_sublanguage(error)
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
