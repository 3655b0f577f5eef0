//! A style sheet in the form that runs. Names have become indices into the lists here.

use std::sync::Arc;

use hashbrown::HashMap;

use super::format::DecimalFormat;
use super::function::Function;
use super::instruction::{Body, Definition, Expression};
use super::names::{Borrowed, NameMap};
use super::output::Settings;
use super::pattern::Pattern;
use super::rules::Rules;
use crate::xpath::ast::NodeTest;
use crate::{Document, Name, NodeRef, QName};

pub(super) const DEFAULT_MODE: usize = 0;

#[derive(Default)]
pub(super) struct Program {
    /// The first is the principal one.
    pub modules: Vec<Module>,
    pub templates: Vec<Body>,
    pub modes: Vec<Rules>,
    pub globals: Vec<Global>,
    pub attribute_sets: Vec<Body>,
    pub keys: NameMap<Key>,
    /// The unnamed one has the empty name.
    pub decimal_formats: NameMap<DecimalFormat>,
    /// The calls of XSLT's functions, by the numbers that XPath has for them.
    pub calls: Vec<(Function, Place)>,
    pub white_space: WhiteSpace,
    pub output: Arc<Settings>,
}

impl Program {
    pub fn element(&self, place: Place) -> NodeRef<'_> {
        self.modules[place.module].document.node(place.node)
    }
}

/// One file of a style sheet.
#[derive(Clone)]
pub(super) struct Module {
    pub location: String,
    pub document: Arc<Document>,
}

/// An element of a module.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Place {
    pub module: usize,
    pub node: u32,
}

pub(super) struct Global {
    pub name: QName,
    pub is_parameter: bool,
    pub definition: Definition,
}

pub(super) struct Key {
    pub number: usize,
    /// The `match` and `use` of each `xsl:key` of this name.
    pub definitions: Vec<(Pattern, Expression)>,
}

/// What the number of a variable stands for.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    Global(usize),
    /// With how many variables in scope are nearer.
    Local(usize),
}

impl Slot {
    pub fn to_number(self) -> u32 {
        match self {
            Self::Global(index) => 2 * index as u32,
            Self::Local(distance) => 2 * distance as u32 + 1,
        }
    }

    #[inline]
    pub fn from_number(number: u32) -> Self {
        match number % 2 {
            0 => Self::Global(number as usize / 2),
            _ => Self::Local(number as usize / 2),
        }
    }
}

/// `xsl:strip-space` and `xsl:preserve-space`.
#[derive(Default)]
pub(super) struct WhiteSpace {
    by_name: NameMap<SpaceRule>,
    by_namespace: HashMap<String, SpaceRule>,
    any: Option<SpaceRule>,
    pub strips_some: bool,
}

#[derive(Clone, Copy)]
pub(super) struct SpaceRule {
    pub precedence: usize,
    pub strips: bool,
}

impl WhiteSpace {
    /// In place of an earlier rule with the same test.
    pub fn add(&mut self, test: NodeTest, rule: SpaceRule) {
        self.strips_some |= rule.strips;
        match test {
            NodeTest::Name(name) => self.by_name.insert(name, rule),
            NodeTest::AnyNameIn(namespace) => self.by_namespace.insert(namespace, rule),
            _ => self.any.replace(rule),
        };
    }

    pub fn strips(&self, element: Name<'_>) -> bool {
        // The most specific comes last, which wins a tie.
        let rules = [
            self.any.as_ref(),
            self.by_namespace.get(element.namespace),
            self.by_name.get(&Borrowed::from(element)),
        ];
        rules.into_iter().flatten().max_by_key(|rule| rule.precedence).is_some_and(|rule| rule.strips)
    }
}
