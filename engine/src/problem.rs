//! Everything that can be wrong with a deployment's files.

use std::fmt;
use std::path::PathBuf;

use millrace_xml::{ParseError, QName, xpath::SyntaxError};

use crate::Severity;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("cannot be read: {0}")]
    Unreadable(std::io::Error),
    #[error("not well-formed XML: {0}")]
    Xml(ParseError),
    #[error("not well-formed XML: {0}; in an expression, write `<` as `&lt;`")]
    BareLessThan(ParseError),
    #[error("the root element must be `{expected}`, but is `{found}`")]
    WrongRoot { expected: QName, found: QName },
    #[error("not a properties file: {0}")]
    Properties(java_properties::PropertiesError),
    #[error("`{key}` is `{value}`, but must be {expected}")]
    BadValue { key: String, value: String, expected: &'static str },
    #[error("the setting `{0}` is not known, and has no effect{1}")]
    UnknownSetting(String, Hint),
    #[error("`record.filter` names `{0}`, but no RecordFilters.xml defines it{1}")]
    UnknownFilter(String, Hint),
    #[error("no process here is named `{0}`{1}")]
    UnknownProcess(String, Hint),
    #[error("the folder holds no .bpel file")]
    NoProcesses,
    #[error("the process `{0}` is also defined in {1}; rename one")]
    DuplicateProcess(String, PathBuf),
    #[error("deploy.xml marks the process `{0}` as inactive or retired")]
    Inactive(String),
    #[error("`{0}` is no pipeline name; use only letters from a to z, digits, `.`, `_` and `-`")]
    PipelineName(String),
    #[error("this is no pipeline: it must start by receiving a proc:ProcessorMessage, and reply with one")]
    NotAPipeline,

    #[error("Millrace cannot run {0} yet")]
    Unsupported(String),
    #[error("`{child}` does not belong in `{parent}`{hint}")]
    UnexpectedElement { child: String, parent: String, hint: Hint },
    #[error("`{element}` has no attribute `{attribute}`{hint}")]
    UnexpectedAttribute { attribute: String, element: String, hint: Hint },
    #[error("`{element}` needs the attribute `{attribute}`")]
    MissingAttribute { attribute: &'static str, element: String },
    #[error("`{parent}` needs exactly one {child}")]
    NotExactlyOne { child: &'static str, parent: String },
    #[error("`{0}` holds more than one activity; put them in a `sequence`")]
    SeveralActivities(String),
    #[error("`proc:invokePipelet` must be inside an `extensionActivity`")]
    UnwrappedPipelet,
    #[error("a `sequence` needs at least one activity")]
    EmptySequence,
    #[error("the prefix of `{0}` is not declared; add an xmlns attribute for it")]
    UnboundPrefix(String),
    #[error("the language `{0}` is not supported; use XPath 1.0")]
    Language(String),
    #[error("XPath 2.0 is declared, but the expressions are read as XPath 1.0")]
    XPath2,
    #[error("the extension `{0}` must be understood, and is not supported")]
    Extension(String),
    #[error("the import `{0}` is a URL, which is never fetched; save the file beside the process")]
    RemoteImport(String),
    #[error("the imported file {0} does not exist")]
    MissingImport(PathBuf),
    #[error("the {0} `{1}` is not defined in any import")]
    Undefined(&'static str, QName),
    #[error("there is no {0} `{1}`{2}")]
    Undeclared(&'static str, String, Hint),
    #[error("the partner link `{0}` has no `{1}`")]
    MissingRole(String, &'static str),
    #[error("the partner link's role has the port type `{0}`, and no other may be named")]
    PortType(QName),
    #[error("the process needs a `receive` with createInstance=\"yes\" as its first activity")]
    NoStart,
    #[error("the scope already has a partner link `{0}`")]
    DuplicatePartnerLink(String),
    #[error("the scope already has a variable `{0}`")]
    DuplicateVariable(String),
    #[error("a variable's name must not have a `.` in it")]
    VariableName,
    #[error("a variable needs exactly one of `messageType`, `type` and `element`")]
    VariableType,
    #[error("the variable `{0}` must be of the message type `{1}`")]
    MessageType(String, QName),
    #[error("`{0}` is a whole message; name one of its parts")]
    WholeMessage(String),
    #[error("a whole message can be copied only to a variable of the same message type")]
    MessageCopy,
    #[error("`{0}` must hold exactly one of: a variable, an expression, or (in `from`) a literal")]
    CopyForm(String),
    #[error("a `literal` holds one element, or only text")]
    Literal,
    #[error("the expression in `to` must start with a variable")]
    TargetExpression,
    #[error("the expression cannot be read: {0}{1}")]
    XPath(SyntaxError, Hint),
    #[error("an expression has no context node; start each path with a variable, such as `$request.records`")]
    NoContext,
    #[error("`record.filter` hides the attribute `{0}` from this expression; add it to the filter")]
    Blinded(String),
    #[error(
        "records have no element `{0}` here, so this path selects nothing; paths read `rec:Record[1]/rec:Val[@key=\"Title\"]`"
    )]
    NeverMatches(QName),
    #[error(
        "this copies the key `{0}` too, so `{1}` is not set; to copy the value alone, put `string(…)` around it"
    )]
    CopiesKey(String, String),
    #[error(
        "with `index` and no `output`, the records that this pipelet drops stay and those that it makes are lost; call it outside the loop"
    )]
    LosesResult,
    #[error("the operation `{0}` is one-way, so there is no reply")]
    OneWay(String),

    #[error(
        "no bundle provides the pipelet class `{0}` (`millrace plugins` lists them, and --plugins adds more){1}"
    )]
    UnknownClass(String, Hint),
    #[error("the pipelet has no parameter `{0}`{1}")]
    UnknownParameter(String, Hint),
    #[error("the pipelet's configuration cannot be read: {0}")]
    Configuration(pipelet_api::xml::XmlError),
    #[error("the pipelet refuses its configuration: {0}")]
    Pipelet(pipelet_api::Error),
    #[error(
        "the partner link `{0}` leads to no process here, and Millrace cannot call external services yet{1}"
    )]
    UnboundPartner(String, Hint),
    #[error("the process `{0}` does not start with the operation and messages that are invoked here")]
    PartnerMismatch(String),
}

impl Problem {
    pub fn severity(&self) -> Severity {
        match self {
            Self::NeverMatches(_)
            | Self::CopiesKey(..)
            | Self::LosesResult
            | Self::UnknownSetting(..)
            | Self::XPath2
            | Self::Blinded(_)
            | Self::UnknownParameter(..) => Severity::Warning,
            _ => Severity::Error,
        }
    }

    /// The code of WS-BPEL's static rule, if one applies.
    pub fn rule(&self) -> Option<&'static str> {
        Some(match self {
            Self::Language(_) => "SA00004",
            Self::PortType(_) => "SA00005",
            Self::Extension(_) => "SA00009",
            Self::Undefined(..) => "SA00010",
            Self::NoStart => "SA00015",
            Self::DuplicatePartnerLink(_) => "SA00018",
            Self::DuplicateVariable(_) => "SA00023",
            Self::VariableName => "SA00024",
            Self::VariableType => "SA00025",
            Self::NoContext => "SA00027",
            Self::CopyForm(_) => "SA00032",
            Self::TargetExpression => "SA00033",
            Self::Literal => "SA00038",
            Self::MessageCopy => "SA00043",
            _ => return None,
        })
    }
}

/// The name that was probably meant, as the end of a message.
#[derive(Debug, Default)]
pub struct Hint(Option<String>);

impl Hint {
    pub(crate) fn nearest<'a>(wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        Self(crate::nearest(wrong, candidates).map(String::from))
    }
}

impl fmt::Display for Hint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_ref().map_or(Ok(()), |name| write!(f, "; did you mean `{name}`?"))
    }
}
