//! Reading the elements of a deployment's files, with errors that point at them.

use millrace_xml::{Node, NodeKind, NodeRef, QName};

use crate::names::BPEL;
use crate::source::Source;
use crate::{Diagnostic, Problem, nearest};

pub(crate) type Read<T> = Result<T, Mistake>;

/// A problem at an element of the file being read.
pub(crate) struct Mistake {
    offset: usize,
    pub(crate) problem: Box<Problem>,
    suggestion: Option<String>,
    /// It follows from a mistake that is reported elsewhere, and would only bury that.
    pub(crate) is_consequence: bool,
}

impl Mistake {
    pub(crate) fn at(offset: usize, problem: impl Into<Problem>) -> Self {
        Self { offset, problem: Box::new(problem.into()), suggestion: None, is_consequence: false }
    }

    pub(crate) fn suggesting<'a>(self, wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        Self { suggestion: nearest(wrong, candidates).map(Into::into), ..self }
    }

    pub(crate) fn consequence_if(self, is_consequence: bool) -> Self {
        Self { is_consequence, ..self }
    }

    pub(crate) fn in_source(self, source: &Source) -> Diagnostic {
        source.report(self.offset, *self.problem).with_suggestion(self.suggestion)
    }
}

pub(crate) trait Element<'a>: Copy {
    fn node(self) -> NodeRef<'a>;

    fn local(self) -> &'a str {
        self.node().name().local
    }

    fn mistake(self, problem: impl Into<Problem>) -> Mistake {
        Mistake::at(self.node().offset(), problem)
    }

    fn unsupported(self, what: impl Into<String>) -> Mistake {
        self.mistake(Problem::Unsupported(what.into()))
    }

    fn expect_root(self, namespace: &str, local: &str) -> Read<()> {
        let found = self.node().name();
        if found.is(namespace, local) {
            return Ok(());
        }
        Err(self.mistake(Problem::WrongRoot(QName::new(namespace, local), found.to_qname())))
    }

    fn elements(self, namespace: &str, local: &str) -> impl Iterator<Item = NodeRef<'a>> {
        self.node().child_elements().filter(move |child| child.name().is(namespace, local))
    }

    fn bpel_children(self, local: &'static str) -> impl Iterator<Item = NodeRef<'a>> {
        self.elements(BPEL, local)
    }

    fn child(self, local: &'static str) -> Option<NodeRef<'a>> {
        self.bpel_children(local).next()
    }

    /// The items of a list such as `variables`.
    fn items(self, list: &'static str, item: &'static str) -> impl Iterator<Item = NodeRef<'a>> {
        self.bpel_children(list).flat_map(move |list| list.bpel_children(item))
    }

    /// The elements around this one, the nearest first.
    fn enclosing(self) -> impl Iterator<Item = NodeRef<'a>> {
        let ancestors = std::iter::successors(self.node().parent(), |ancestor| ancestor.parent());
        ancestors.filter(|ancestor| ancestor.kind() == NodeKind::Element)
    }

    /// The one element that `candidates` must be.
    fn only(
        self,
        child: &'static str,
        mut candidates: impl Iterator<Item = NodeRef<'a>>,
    ) -> Read<NodeRef<'a>> {
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => Ok(only),
            (_, second) => {
                Err(second.unwrap_or(self.node()).mistake(Problem::NotExactlyOne(self.local().into(), child)))
            }
        }
    }

    fn only_child(self, local: &'static str) -> Read<NodeRef<'a>> {
        self.only(local, self.bpel_children(local))
    }

    /// Its text, without that of children such as `documentation`.
    fn own_text(self) -> String {
        self.node().children().filter(|child| child.kind() == NodeKind::Text).map(NodeRef::text).collect()
    }

    /// An attribute without surrounding space. A blank one counts as absent.
    fn optional(self, attribute: &str) -> Option<&'a str> {
        self.node().attribute(attribute).map(str::trim).filter(|value| !value.is_empty())
    }

    fn has(self, attribute: &str) -> bool {
        self.optional(attribute).is_some()
    }

    fn required(self, attribute: &'static str) -> Read<&'a str> {
        let missing = || self.mistake(Problem::MissingAttribute(self.local().into(), attribute));
        self.optional(attribute).ok_or_else(missing)
    }

    fn optional_qname(self, attribute: &'static str) -> Read<Option<QName>> {
        self.optional(attribute).map(|text| self.resolve(text)).transpose()
    }

    fn qname(self, attribute: &'static str) -> Read<QName> {
        self.resolve(self.required(attribute)?)
    }

    fn resolve(self, name: &str) -> Read<QName> {
        self.node().resolve_qname(name).ok_or_else(|| self.mistake(Problem::UnboundPrefix(name.into())))
    }

    /// Whether an attribute is `yes`. The grammar sees to it that it is nothing but that or `no`.
    fn flag(self, attribute: &str) -> bool {
        self.optional(attribute) == Some("yes")
    }

    /// A flag that the nearest element which sets it decides.
    fn inherited_flag(self, attribute: &str) -> bool {
        let mut lineage = std::iter::once(self.node()).chain(self.enclosing());
        lineage.find_map(|element| element.optional(attribute)) == Some("yes")
    }
}

impl<'a> Element<'a> for NodeRef<'a> {
    fn node(self) -> NodeRef<'a> {
        self
    }
}

/// Whether `word` is among these, which spaces part.
pub(crate) fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
