//! The template rules of one mode, indexed by the kind and the name of the nodes they may match.

use std::ops::Range;

use super::names::{Borrowed, NameMap};
use super::pattern::{PathPattern, Step};
use crate::xpath::ast::NodeTest;
use crate::{Node, NodeKind, NodeRef};

pub(super) struct Rule {
    pub pattern: PathPattern,
    pub template: usize,
    pub mode: usize,
    pub priority: f64,
    /// The precedences of all that its style sheet imports. Its own is the end of the range.
    pub imports: Range<usize>,
}

/// The lists hold indices into `ranked`, in ascending order.
#[derive(Default)]
pub(super) struct Rules {
    /// The one that wins a conflict comes first.
    ranked: Vec<Rule>,
    elements: NameMap<Vec<usize>>,
    attributes: NameMap<Vec<usize>>,
    /// Those that ask for no one name, by kind.
    general: [Vec<usize>; 7],
}

impl Rules {
    /// Of rules that are otherwise equal, the last one wins.
    pub fn new(mut ranked: Vec<Rule>) -> Self {
        ranked.sort_by(|a, b| a.imports.end.cmp(&b.imports.end).then(a.priority.total_cmp(&b.priority)));
        ranked.reverse();
        let mut rules = Self::default();
        for (rank, rule) in ranked.iter().enumerate() {
            match rule.pattern.last_step() {
                Step::Named { kind, test: NodeTest::Name(name), .. } => {
                    let named = if *kind == NodeKind::Attribute {
                        &mut rules.attributes
                    } else {
                        &mut rules.elements
                    };
                    named.entry(name.clone()).or_default().push(rank);
                }
                step => kinds(step).iter().for_each(|&kind| rules.general[kind as usize].push(rank)),
            }
        }
        Self { ranked, ..rules }
    }

    /// The rules that may match, the best first.
    #[inline]
    pub fn candidates(&self, node: NodeRef<'_>) -> impl Iterator<Item = &Rule> {
        let named = match node.kind() {
            NodeKind::Element if !self.elements.is_empty() => self.elements.get(&Borrowed::from(node.name())),
            NodeKind::Attribute if !self.attributes.is_empty() => {
                self.attributes.get(&Borrowed::from(node.name()))
            }
            _ => None,
        };
        let mut named = named.map_or(&[][..], Vec::as_slice);
        let mut general = self.general[node.kind() as usize].as_slice();
        std::iter::from_fn(move || {
            let is_named = named.first().is_some_and(|rank| general.first().is_none_or(|other| rank < other));
            let rank = if is_named { named.split_off_first() } else { general.split_off_first() };
            rank.map(|&rank| &self.ranked[rank])
        })
    }
}

fn kinds(step: &Step) -> &'static [NodeKind] {
    use NodeKind::*;
    match step {
        Step::Root => &[Root],
        Step::Anchor(_) => &[Root, Element, Attribute, Text, Comment, ProcessingInstruction],
        Step::Named { kind: Attribute, .. } => &[Attribute],
        Step::Named { test, .. } => match test {
            NodeTest::Node => &[Element, Text, Comment, ProcessingInstruction],
            NodeTest::Text => &[Text],
            NodeTest::Comment => &[Comment],
            NodeTest::ProcessingInstruction(_) => &[ProcessingInstruction],
            NodeTest::Name(_) | NodeTest::AnyName | NodeTest::AnyNameIn(_) => &[Element],
        },
    }
}
