//! Names, as they are written and as they are compared.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The namespace that the prefix `xml` always has.
pub const XML_NAMESPACE: &str = "http://www.w3.org/XML/1998/namespace";
pub(crate) const XMLNS_NAMESPACE: &str = "http://www.w3.org/2000/xmlns/";

/// A node's name as it is written. An absent namespace or prefix is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Name<'a> {
    pub namespace: &'a str,
    pub prefix: &'a str,
    pub local: &'a str,
}

impl Name<'_> {
    #[inline]
    pub fn is(&self, namespace: &str, local: &str) -> bool {
        same(self.local, local) && same(self.namespace, namespace)
    }

    pub fn to_qname(&self) -> QName {
        QName::new(self.namespace, self.local)
    }
}

/// Equality that keeps empty strings away from `memcmp`. Their pointers dangle, and its masked
/// vector loads take a slow path in the processor on unmapped addresses.
#[inline]
pub(crate) fn same(left: &str, right: &str) -> bool {
    left.len() == right.len() && (left.is_empty() || left == right)
}

/// `prefix:local`, or `local`.
impl fmt::Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.prefix {
            "" => formatter.write_str(self.local),
            prefix => write!(formatter, "{prefix}:{}", self.local),
        }
    }
}

/// What a name means, whatever its prefix. An absent namespace is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct QName {
    pub namespace: String,
    pub local: String,
}

impl QName {
    pub fn new(namespace: impl Into<String>, local: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), local: local.into() }
    }

    /// This name without a prefix. A [`Builder`](crate::Builder) finds one where it must.
    pub fn as_name(&self) -> Name<'_> {
        Name { namespace: &self.namespace, prefix: "", local: &self.local }
    }
}

/// `{namespace}local`, or `local`.
impl fmt::Display for QName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => formatter.write_str(&self.local),
            namespace => write!(formatter, "{{{namespace}}}{}", self.local),
        }
    }
}
