//! Reading the elements of a deployment's files, with errors that point at them.

use millrace_xml::{Node, NodeRef, QName};

use crate::names::BPEL;
use crate::source::Source;
use crate::{Diagnostic, Problem, Severity};

/// A problem at an element of the file being read.
pub(crate) struct Mistake {
    pub(super) offset: usize,
    problem: Box<Problem>,
}

impl Mistake {
    pub(crate) fn in_source(self, source: &Source) -> Diagnostic {
        source.report(self.offset, *self.problem)
    }

    pub(super) fn is_error(&self) -> bool {
        self.problem.severity() == Severity::Error
    }
}

pub(crate) trait Element<'a>: Sized {
    fn node(self) -> NodeRef<'a>;

    fn mistake(self, problem: Problem) -> Mistake {
        Mistake { offset: self.node().offset(), problem: Box::new(problem) }
    }

    fn unsupported(self, what: impl Into<String>) -> Mistake {
        self.mistake(Problem::Unsupported(what.into()))
    }

    fn expect_root(self, namespace: &str, local: &str) -> Result<(), Mistake> {
        let root = self.node();
        if root.name().is(namespace, local) {
            return Ok(());
        }
        Err(root.mistake(Problem::WrongRoot {
            expected: QName::new(namespace, local),
            found: root.name().to_qname(),
        }))
    }

    fn elements(self, namespace: &str, local: &str) -> impl Iterator<Item = NodeRef<'a>> {
        self.node().child_elements().filter(move |child| child.name().is(namespace, local))
    }

    fn bpel_children(self, local: &'static str) -> impl Iterator<Item = NodeRef<'a>> {
        self.elements(BPEL, local)
    }

    /// The one element that `candidates` must be.
    fn only(
        self,
        child: &'static str,
        mut candidates: impl Iterator<Item = NodeRef<'a>>,
    ) -> Result<NodeRef<'a>, Mistake> {
        let element = self.node();
        let problem = || Problem::NotExactlyOne { child, parent: element.name().local.into() };
        match (candidates.next(), candidates.next()) {
            (Some(only), None) => Ok(only),
            (_, second) => Err(second.unwrap_or(element).mistake(problem())),
        }
    }

    fn only_child(self, local: &'static str) -> Result<NodeRef<'a>, Mistake> {
        let element = self.node();
        element.only(local, element.bpel_children(local))
    }

    /// An attribute without surrounding space. A blank one counts as absent.
    fn optional(self, attribute: &str) -> Option<&'a str> {
        self.node().attribute(attribute).map(str::trim).filter(|value| !value.is_empty())
    }

    fn required(self, attribute: &'static str) -> Result<&'a str, Mistake> {
        let element = self.node();
        let problem = || Problem::MissingAttribute { attribute, element: element.name().local.into() };
        element.optional(attribute).ok_or_else(|| element.mistake(problem()))
    }

    fn optional_qname(self, attribute: &'static str) -> Result<Option<QName>, Mistake> {
        let element = self.node();
        element.optional(attribute).map(|_| element.qname(attribute)).transpose()
    }

    fn qname(self, attribute: &'static str) -> Result<QName, Mistake> {
        let element = self.node();
        let text = element.required(attribute)?;
        element.resolve_qname(text).ok_or_else(|| element.mistake(Problem::UnboundPrefix(text.into())))
    }

    /// A `yes` or `no` attribute. Absent is `no`.
    fn flag(self, attribute: &str) -> Result<bool, Mistake> {
        let element = self.node();
        match element.optional(attribute) {
            Some("yes") => Ok(true),
            Some("no") | None => Ok(false),
            Some(value) => Err(element.mistake(Problem::BadValue {
                key: attribute.into(),
                value: value.into(),
                expected: "yes or no",
            })),
        }
    }
}

impl<'a> Element<'a> for NodeRef<'a> {
    fn node(self) -> NodeRef<'a> {
        self
    }
}
