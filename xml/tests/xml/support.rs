//! Short ways to parse and to evaluate.

// Clippy allows `unwrap` in tests, but does not count the functions that they share.
#![allow(clippy::unwrap_used)]

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Ordering;

use millrace_xml::xpath::{Environment, EvaluationError, Resolver, Value, XPath};
use millrace_xml::{Document, Name, Node, NodeKind, NodeRef, QName};

pub fn parse(xml: &str) -> Document {
    Document::parse_str(xml).unwrap()
}

pub fn compile(source: &str) -> XPath {
    XPath::compile(source, &mut Names).unwrap_or_else(|error| panic!("{source}: {error}"))
}

/// The value as text, with the root element as context. A node-set is its string values, with commas.
pub fn evaluate(xml: &str, source: &str) -> String {
    let (document, xpath) = (parse(xml), compile(source));
    let element = document.root_element().unwrap();
    let shown = show(&xpath, element);
    assert_eq!(shown, show(&xpath, Plain(element)), "short cuts in {source}");
    shown
}

fn show<'a, N: Node<'a>>(xpath: &'a XPath, element: N) -> String {
    match xpath.evaluate(&Variables(element), Some(element)).unwrap() {
        Value::Nodes(nodes) => Vec::from_iter(nodes.into_iter().map(N::string_value)).join(","),
        other => other.into_string().into_owned(),
    }
}

#[track_caller]
pub fn check(xml: &str, cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(evaluate(xml, source), *expected, "{source}");
    }
}

const VARIABLES: [&str; 7] = ["top", "children", "two", "text", "yes", "empty", "unset"];

/// The prefixes `p` and `q`, the variables above, and the function `p:first`.
pub struct Names;

impl Resolver for Names {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        match prefix {
            "p" => Some("urn:p"),
            "q" => Some("urn:q"),
            _ => None,
        }
    }

    fn variable(&mut self, name: &QName) -> Option<u32> {
        let found = VARIABLES.iter().position(|known| *known == name.local);
        found.map(|index| index as u32)
    }

    fn function(&mut self, name: &QName, arguments: usize) -> Option<u32> {
        (*name == QName::new("urn:p", "first") && arguments > 0).then_some(0)
    }
}

/// Holds the node that is `$top`.
pub struct Variables<N>(pub N);

impl<'a, N: Node<'a>> Environment<'a> for Variables<N> {
    type Node = N;
    type Error = EvaluationError;

    fn variable(&self, variable: u32) -> Result<Value<'a, N>, EvaluationError> {
        Ok(match VARIABLES[variable as usize] {
            "top" => Value::node(self.0),
            "children" => Value::Nodes(self.0.children().collect()),
            "two" => Value::Number(2.0),
            "text" => Value::String("2".into()),
            "yes" => Value::Boolean(true),
            "empty" => Value::String("".into()),
            _ => return Err(EvaluationError::UndefinedVariable(variable)),
        })
    }

    fn call(&self, _: u32, mut arguments: Vec<Value<'a, N>>) -> Result<Value<'a, N>, EvaluationError> {
        Ok(arguments.swap_remove(0))
    }
}

thread_local! {
    /// How many children [`Plain`] nodes have handed out on this thread.
    pub static VISITS: Cell<usize> = const { Cell::new(0) };
}

/// A document's node with none of its short cuts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plain<'a>(pub NodeRef<'a>);

impl<'a> Node<'a> for Plain<'a> {
    fn kind(self) -> NodeKind {
        self.0.kind()
    }

    fn name(self) -> Name<'a> {
        self.0.name()
    }

    fn parent(self) -> Option<Self> {
        self.0.parent().map(Self)
    }

    fn children(self) -> impl Iterator<Item = Self> {
        self.0.children().map(Self).inspect(|_| VISITS.set(VISITS.get() + 1))
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        self.0.attributes().map(Self)
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        self.0.namespaces().map(Self)
    }

    fn string_value(self) -> Cow<'a, str> {
        self.0.text().to_owned().into()
    }

    fn document_order(self, other: Self) -> Ordering {
        self.0.document_order(other.0)
    }

    fn element_by_id(self, id: &str) -> Option<Self> {
        self.0.element_by_id(id).map(Self)
    }
}

/// Runs on the stack that a spawned thread gets by default, whatever the test runner gives.
pub fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        thread.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}
