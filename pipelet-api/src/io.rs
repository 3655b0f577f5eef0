//! The parameters that many pipelets share: where to read, and where to write.
//!
//! Put [`Input`] or [`Output`] in your settings with `#[serde(flatten)]`.

use serde::Deserialize;

use crate::{Attachment, Record, Text, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Kind {
    Attribute,
    Attachment,
}

/// `inputType` and `inputName`.
#[derive(Clone, Debug, Deserialize)]
pub struct Input {
    #[serde(rename = "inputType")]
    pub kind: Kind,
    #[serde(rename = "inputName")]
    pub name: Text,
}

/// `outputType` and `outputName`.
#[derive(Clone, Debug, Deserialize)]
pub struct Output {
    #[serde(rename = "outputType")]
    pub kind: Kind,
    #[serde(rename = "outputName")]
    pub name: Text,
}

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the attribute `{0}` is a {1}, where one plain value is needed")]
    NotScalar(Text, &'static str),
    #[error("the record has no {} `{}`; check inputType and inputName", if .0.kind == Kind::Attribute { "attribute" } else { "attachment" }, .0.name)]
    Missing(Input),
}

/// The one plain value of an attribute, as text. A list of one will do. `None` if it is absent, null or an empty list.
pub fn text_of(record: &Record, name: &Text) -> Result<Option<Text>, InputError> {
    let Some(value) = record.get(name) else { return Ok(None) };
    let text = match value.items() {
        [] => return Ok(None),
        [only] => only.as_text().cloned().or_else(|| only.to_str().map(Text::from)),
        _ => None,
    };
    text.map(Some).ok_or_else(|| InputError::NotScalar(name.clone(), value.type_name()))
}

impl Input {
    /// An attribute gives its [text](text_of) in UTF-8, whatever that declares.
    pub fn read(&self, record: &Record) -> Result<Option<Attachment>, InputError> {
        match self.kind {
            Kind::Attribute => Ok(text_of(record, &self.name)?.map(Attachment::from)),
            Kind::Attachment => Ok(record.attachment(&self.name).cloned()),
        }
    }

    pub fn require(&self, record: &Record) -> Result<Attachment, InputError> {
        self.read(record)?.ok_or_else(|| InputError::Missing(self.clone()))
    }
}

impl Output {
    /// It replaces an old value. An attachment gets the text in UTF-8.
    pub fn write(&self, record: &mut Record, text: impl Into<Text>) {
        match self.kind {
            Kind::Attribute => record.set(&self.name, Value::String(text.into())),
            Kind::Attachment => record.set_attachment(&self.name, text.into()),
        }
    }
}
