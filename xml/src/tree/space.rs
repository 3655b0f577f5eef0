//! `xml:space`.

use super::NodeRef;
use crate::node::ancestors_or_self;
use crate::{Node, XML_NAMESPACE};

impl<'a> NodeRef<'a> {
    /// Whether the nearest `xml:space` says `preserve`.
    pub(crate) fn preserves_space(self) -> bool {
        ancestors_or_self(self).find_map(Self::own_space) == Some("preserve")
    }

    /// The `xml:space` of this very element.
    pub(crate) fn own_space(self) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.name().is(XML_NAMESPACE, "space")).map(Self::text)
    }
}
