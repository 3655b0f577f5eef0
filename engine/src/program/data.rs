//! Variables, and the ways to read and write them.

use std::sync::Arc;

use millrace_xml::xpath::XPath;
use millrace_xml::xslt::Stylesheet;
use millrace_xml::{Document, QName};
use pipelet_api::{Text, Value};

use super::{ActivityId, PartnerLinkId, Role};
use crate::{Content, Fault, Shape};

/// A place for one value: a variable, a part of a message variable, or something that the engine keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SlotId(pub(crate) u32);

pub(crate) struct Slot {
    /// As XPath names it: `request.records`.
    pub(crate) name: String,
    pub(crate) scope: ActivityId,
    /// Its place among the values of one run of that scope.
    pub(crate) offset: usize,
    pub(crate) shape: Shape,
    /// What it is validated against.
    pub(crate) content: Option<Content>,
}

pub(crate) enum Copy {
    /// Each part of one message variable to the same part of another.
    Message(Vec<(SlotId, SlotId)>),
    Value(Box<ValueCopy>),
}

pub(crate) struct ValueCopy {
    pub(crate) from: Origin,
    pub(crate) to: Selection,
    /// The slot is that of a partner link, and takes only an endpoint reference.
    pub(crate) sets_partner: bool,
    pub(crate) keep_source_name: bool,
    pub(crate) ignore_missing: bool,
}

/// A `from`.
pub(crate) enum Origin {
    Variable(Selection),
    Expression(XPath),
    Element(Arc<Document>),
    Text(Text),
    PartnerLink(PartnerLinkId, Role),
}

/// A slot's value, or the node that a path finds from its root.
pub(crate) struct Selection {
    pub(crate) slot: SlotId,
    pub(crate) path: Option<XPath>,
}

impl From<SlotId> for Selection {
    fn from(slot: SlotId) -> Self {
        Self { slot, path: None }
    }
}

/// One call of a `bpel:` function.
pub(crate) enum Function {
    Property(Selection),
    /// The standard makes a missing or broken style sheet a fault at run time.
    Transform {
        stylesheet: Result<Arc<Stylesheet>, Fault>,
        parameters: Vec<QName>,
    },
}

/// The path `$list/rec:Record[position]/rec:element[@key='key']`, which nearly every condition has.
pub(crate) struct Shortcut {
    pub(crate) list: SlotId,
    pub(crate) position: Position,
    pub(crate) element: ValueElement,
    pub(crate) key: Text,
}

#[derive(Clone, Copy)]
pub(crate) enum ValueElement {
    Val,
    Seq,
    Map,
}

impl ValueElement {
    #[inline]
    pub(crate) fn holds(self, value: &Value) -> bool {
        match value {
            Value::Null => false,
            Value::Seq(_) => matches!(self, Self::Seq),
            Value::Map(_) => matches!(self, Self::Map),
            _ => matches!(self, Self::Val),
        }
    }
}

pub(crate) enum Position {
    Constant(f64),
    /// A variable whose value is a number.
    Variable(SlotId),
}
