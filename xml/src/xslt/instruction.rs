//! The compiled content of templates.

use std::sync::Arc;

use super::names::OwnedName;
use super::pattern::Pattern;
use super::program::Place;
use crate::xpath::XPath;

/// The local names of XSLT's instructions.
pub(super) const INSTRUCTIONS: [&str; 18] = [
    "apply-imports",
    "apply-templates",
    "attribute",
    "call-template",
    "choose",
    "comment",
    "copy",
    "copy-of",
    "element",
    "fallback",
    "for-each",
    "if",
    "message",
    "number",
    "processing-instruction",
    "text",
    "value-of",
    "variable",
];

pub(super) type Body = Vec<Instruction>;

pub(super) struct Instruction {
    pub place: Place,
    pub action: Action,
}

pub(super) enum Action {
    Text(String, Escaping),
    ValueOf(Expression, Escaping),
    Literal(LiteralElement),
    Element(NodeName, Body),
    Attribute(NodeName, Body),
    AttributeSets(Vec<usize>),
    Comment(Body),
    ProcessingInstruction(ValueTemplate, Body),
    Copy {
        attribute_sets: Vec<usize>,
        body: Body,
    },
    CopyOf(Expression),
    Number(Box<Number>),
    /// Runs the first body whose test holds, or that has none.
    Choose(Vec<(Option<Expression>, Body)>),
    ForEach(Selection, Body),
    ApplyTemplates {
        selection: Selection,
        mode: usize,
        arguments: Vec<Argument>,
    },
    ApplyImports,
    CallTemplate {
        template: usize,
        arguments: Vec<Argument>,
    },
    /// In scope for the rest of its body. A parameter has the number of its name.
    Bind {
        parameter: Option<usize>,
        definition: Definition,
    },
    Message {
        body: Body,
        terminates: bool,
    },
    /// The `xsl:fallback`s of an instruction that is not available.
    Fallback(Vec<Body>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Escaping {
    Enabled,
    Disabled,
}

pub(super) struct Expression {
    pub xpath: XPath,
    pub place: Place,
}

/// An attribute's value, with expressions in braces.
pub(super) enum ValueTemplate {
    Text(String),
    Expression(Box<Expression>),
    Parts(Vec<ValueTemplate>),
}

/// What gives a variable or a parameter its value.
pub(super) enum Definition {
    EmptyString,
    Select(Box<Expression>),
    Content(Body),
}

/// The number of a parameter's name, and the value to pass.
pub(super) type Argument = (usize, Definition);

/// Prefixes and their namespaces. Elements that have the same share one list.
pub(super) type Namespaces = Arc<[(String, String)]>;

pub(super) struct LiteralElement {
    pub name: OwnedName,
    pub namespaces: Namespaces,
    pub attribute_sets: Vec<usize>,
    pub attributes: Vec<(OwnedName, ValueTemplate)>,
    pub body: Body,
}

pub(super) enum NodeName {
    Fixed(OwnedName),
    Computed { name: ValueTemplate, namespace: Option<ValueTemplate> },
}

pub(super) struct Selection {
    pub select: Select,
    pub sorts: Vec<Sort>,
}

pub(super) enum Select {
    Children,
    /// `@* | node()`, which needs no list of nodes either.
    AttributesAndChildren,
    Expression(Box<Expression>),
}

pub(super) struct Sort {
    pub select: Expression,
    pub data_type: Option<ValueTemplate>,
    pub order: Option<ValueTemplate>,
    pub case_order: Option<ValueTemplate>,
    pub has_language: bool,
}

pub(super) struct Number {
    pub value: Option<Expression>,
    pub level: Level,
    pub count: Option<Pattern>,
    pub from: Option<Pattern>,
    /// Where counts are remembered, unless they may differ between runs of the instruction.
    pub memo: Option<usize>,
    pub format: Option<ValueTemplate>,
    pub grouping_separator: Option<ValueTemplate>,
    pub grouping_size: Option<ValueTemplate>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Single,
    Multiple,
    Any,
}
