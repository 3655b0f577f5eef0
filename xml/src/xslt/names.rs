//! Names as XSLT reads them from strings, and maps that are searched without allocating.

use hashbrown::{Equivalent, HashMap};

use crate::lexical::{is_space, split_qname};
use crate::name::{XMLNS_NAMESPACE, same};
use crate::{Name, NodeKind, NodeRef, QName};

pub(super) const A_QUALIFIED_NAME: &str = "a name whose prefix, if any, is declared";
pub(super) const A_NODE_NAME: &str = "an XML name other than `xmlns`, whose prefix, if any, is declared";

pub(super) type NameMap<T> = HashMap<QName, T>;

/// Finds a [`QName`] in a [`NameMap`]: it has the same fields in the same order, so the same hash.
#[derive(Hash)]
pub(super) struct Borrowed<'a> {
    namespace: &'a str,
    local: &'a str,
}

impl<'a> From<Name<'a>> for Borrowed<'a> {
    #[inline]
    fn from(Name { namespace, local, .. }: Name<'a>) -> Self {
        Self { namespace, local }
    }
}

impl Equivalent<QName> for Borrowed<'_> {
    #[inline]
    fn equivalent(&self, name: &QName) -> bool {
        same(self.local, &name.local) && same(self.namespace, &name.namespace)
    }
}

/// Reads a name with the prefixes in scope at `scope`. Without a prefix it has no namespace.
pub(super) fn resolve<'a>(text: &'a str, scope: NodeRef<'a>) -> Option<Name<'a>> {
    let (prefix, local) = split_qname(text.trim_matches(is_space))?;
    let namespace = if prefix.is_empty() { "" } else { scope.lookup_namespace(prefix)? };
    Some(Name { namespace, prefix, local })
}

/// As [`resolve`], but without a prefix it has the default namespace.
pub(super) fn resolve_element<'a>(text: &'a str, scope: NodeRef<'a>) -> Option<Name<'a>> {
    let name = resolve(text, scope)?;
    Some(Name { namespace: scope.lookup_namespace(name.prefix).unwrap_or_default(), ..name })
}

/// The name that `xsl:element` or `xsl:attribute` makes of its `name` and `namespace`.
pub(super) fn node_name<'a>(
    kind: NodeKind,
    text: &'a str,
    namespace: Option<&'a str>,
    scope: NodeRef<'a>,
) -> Option<Name<'a>> {
    let name = match namespace {
        Some(namespace) => split_qname(text).map(|(prefix, local)| Name { namespace, prefix, local })?,
        None if kind == NodeKind::Element => resolve_element(text, scope)?,
        None => resolve(text, scope)?,
    };
    let is_declaration =
        name.namespace == XMLNS_NAMESPACE || (kind == NodeKind::Attribute && name.is("", "xmlns"));
    (!is_declaration).then_some(name)
}

#[derive(Clone, Debug)]
pub(super) struct OwnedName {
    name: QName,
    prefix: String,
}

impl OwnedName {
    pub fn new(name: Name<'_>) -> Self {
        Self { name: name.to_qname(), prefix: name.prefix.to_owned() }
    }

    #[inline]
    pub fn as_name(&self) -> Name<'_> {
        Name { prefix: &self.prefix, ..self.name.as_name() }
    }
}
