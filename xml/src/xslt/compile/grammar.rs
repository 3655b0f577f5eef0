//! Which attributes XSLT's elements have, and which elements are empty.

use super::Compiled;
use super::element::Element;
use crate::Node;
use crate::lexical::words;
use crate::xslt::{NAMESPACE, StylesheetErrorKind as Kind};

const ON_LITERALS: &str = "version exclude-result-prefixes extension-element-prefixes use-attribute-sets";

const EMPTY: &str = "apply-imports copy-of decimal-format import include key namespace-alias number output \
                     preserve-space sort strip-space value-of";

/// Gives nothing for an element that XSLT 1.0 lacks.
fn attributes_of(element: &str) -> Option<&'static str> {
    Some(match element {
        "apply-imports" | "choose" | "comment" | "fallback" | "otherwise" => "",
        "apply-templates" => "select mode",
        "attribute" => "name namespace",
        "attribute-set" => "name use-attribute-sets",
        "call-template" | "processing-instruction" => "name",
        "copy" => "use-attribute-sets",
        "copy-of" | "for-each" => "select",
        "decimal-format" => {
            "name decimal-separator grouping-separator infinity minus-sign NaN percent per-mille zero-digit \
             digit pattern-separator"
        }
        "element" => "name namespace use-attribute-sets",
        "if" | "when" => "test",
        "import" | "include" => "href",
        "key" => "name match use",
        "message" => "terminate",
        "namespace-alias" => "stylesheet-prefix result-prefix",
        "number" => "level count from value format lang letter-value grouping-separator grouping-size",
        "output" => {
            "method version encoding omit-xml-declaration standalone doctype-public doctype-system \
             cdata-section-elements indent media-type"
        }
        "param" | "variable" | "with-param" => "name select",
        "preserve-space" | "strip-space" => "elements",
        "sort" => "select lang data-type order case-order",
        "stylesheet" | "transform" => "id version exclude-result-prefixes extension-element-prefixes",
        "template" => "match name priority mode",
        "text" => "disable-output-escaping",
        "value-of" => "select disable-output-escaping",
        _ => return None,
    })
}

impl Element<'_> {
    /// Whether it may be an element of a later version of XSLT, which is not an error in itself.
    pub(super) fn is_from_the_future(self) -> bool {
        self.xslt_name().is_some_and(|name| attributes_of(name).is_none()) && self.is_forwards_compatible()
    }

    /// Refuses attributes and content that XSLT 1.0 does not give this element.
    pub(super) fn check(self) -> Compiled {
        if self.is_forwards_compatible() {
            return Ok(());
        }
        let (namespace, known) = match self.xslt_name() {
            Some(name) => ("", attributes_of(name).ok_or_else(|| self.misplaced())?),
            None => (NAMESPACE, ON_LITERALS),
        };
        let mut names = self.node.attributes().map(Node::name).filter(|name| name.namespace == namespace);
        if let Some(name) = names.find(|name| !words(known).any(|known| known == name.local)) {
            let (element, attribute) = (self.written_name(), name.to_string());
            return Err(self.error(Kind::UnknownAttribute { element, attribute }));
        }
        if words(EMPTY).any(|name| self.xslt_name() == Some(name))
            && let Some(child) = self.children()?.first()
        {
            return Err(child.misplaced());
        }
        Ok(())
    }
}
