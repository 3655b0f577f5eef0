use std::path::PathBuf;
use std::{fmt, io};

use crate::FilterError;

#[derive(Debug, thiserror::Error)]
pub enum ConfigurationError {
    #[error("{} cannot be read: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{origin}: {mistake}")]
    Invalid { origin: Origin, mistake: Box<Mistake> },
}

/// Where something is written.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub(super) file: PathBuf,
    pub(super) line: usize,
}

impl Origin {
    pub fn error(&self, mistake: Mistake) -> ConfigurationError {
        ConfigurationError::Invalid { origin: self.clone(), mistake: mistake.into() }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.display(), self.line)
    }
}

/// None of them quotes a parameter's value, which may be a password.
#[derive(Debug, thiserror::Error)]
pub enum Mistake {
    #[error("the XML is not well-formed: {0}")]
    Xml(millrace_xml::ParseError),
    #[error(
        "the XML is not well-formed at column {0}; in a parameter, write `&lt;` for `<` and `&amp;` for `&`"
    )]
    XmlNearSecrets(usize),
    #[error("a parameter holds only text; write `&lt;` for `<`")]
    MarkupInParameter,
    #[error("{found} has no meaning here; use {allowed}")]
    Unexpected { found: String, allowed: String },
    #[error("<{element}> lacks {missing}")]
    Missing { element: String, missing: &'static str },
    #[error("<{0}> is given twice; keep one")]
    Repeated(String),
    #[error("the parameter `{0}` takes one value; keep one")]
    RepeatedParameter(String),
    #[error("`{0}` is Millrace's own attribute; choose another name")]
    Reserved(String),
    #[error("{0} cannot be a {1} attribute; use one that the archive's listing gives, such as Path")]
    NotListed(&'static str, &'static str),
    #[error(
        "the content, and only that, is an attachment; leave out `Attachment`, and convert with CopyPipelet"
    )]
    Attachment,
    #[error(transparent)]
    Glob(#[from] FilterError),
    #[error("the environment variable {0} is not set, or is empty")]
    NoVariable(String),
    #[error(
        "no handler in use is, or opens, `{0}`; `millrace plugins` lists the handlers, and a CompoundHandlerRegistry gives one a type"
    )]
    NoHandler(String),
    #[error("no bundle provides the compound handler `{class}`; {advice}")]
    UnknownClass { class: String, advice: String },
    #[error("no handler here has the parameter `{0}`; there are: {1}")]
    UnknownParameter(String, String),
}
