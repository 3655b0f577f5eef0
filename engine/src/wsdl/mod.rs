//! What a process's WSDL and schema imports define.

mod built_in;
mod imports;
mod interface;
mod ports;
mod properties;
mod schema;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use millrace_xml::QName;

pub(crate) use built_in::{pipelet_error, processor_message};
pub use interface::{MessageType, PartType, Signature};
pub use ports::{BodyBinding, OperationBinding, Port, WsdlFile};
pub(crate) use properties::{Alias, Comparison};
pub use schema::{Content, Shape};

use crate::source::Source;

#[derive(Default)]
pub(crate) struct Definitions {
    messages: HashMap<QName, Vec<(String, Content)>>,
    port_types: HashMap<QName, Vec<interface::Declared>>,
    /// Each role with its port type.
    pub(crate) partner_link_types: HashMap<QName, Vec<(String, QName)>>,
    /// `None` is a property without a type.
    pub(crate) properties: HashMap<QName, Option<Content>>,
    aliases: HashMap<(QName, DataType), Arc<Alias>>,
    elements: HashMap<QName, schema::ElementDeclaration>,
    types: HashMap<QName, schema::Type>,
    /// Every file that was read, in that order.
    pub(crate) files: Vec<Arc<Source>>,
    /// The file that an element refers to, by the place of its own file and its offset there.
    references: HashMap<(usize, usize), usize>,
    /// Where each component of each kind is defined.
    origins: HashMap<(&'static str, QName), PathBuf>,
    /// An import failed, so anything that is missing may have been in it.
    pub(crate) are_incomplete: bool,
}

/// How a variable, or the data of a fault, is declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum DataType {
    Message(QName),
    Value(Content),
}

impl DataType {
    pub fn name(&self) -> &QName {
        match self {
            Self::Message(name) => name,
            Self::Value(content) => content.name(),
        }
    }
}
