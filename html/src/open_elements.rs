//! The stack of open elements. Every question about it is answered without walking it, which keeps
//! deeply nested pages linear.

use super::elements::{Element, Name, known};
use super::traits::{HIDDEN, KEEPS_SPACES, SCOPE, SPECIAL, Traits};

const ADDRESS: Name = known("address");
const DIV: Name = known("div");
const P: Name = known("p");

/// A place on the stack, counted from 1. Zero stands for none, and is outside every element.
pub(super) type Depth = usize;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Namespace {
    #[default]
    Html,
    Svg,
    MathMl,
}

/// The depths of the innermost open elements of some kinds.
#[derive(Clone, Copy, Default)]
pub(super) struct Innermost {
    pub html: Depth,
    pub special: Depth,
    pub scope: Depth,
    /// What a new list item does not reach past to close the previous one.
    pub item_barrier: Depth,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Open {
    /// `None` once the element has ended while others inside it stay open.
    pub name: Option<Name>,
    pub traits: Traits,
    pub namespace: Namespace,
    /// Counting this element itself.
    pub innermost: Innermost,
    outer_namesake: Depth,
}

#[derive(Default)]
pub(super) struct OpenElements {
    stack: Vec<Open>,
    /// The innermost HTML element and the innermost foreign one of each name.
    by_name: Vec<[Depth; 2]>,
    hiding: usize,
    keeping_spaces: usize,
}

impl OpenElements {
    pub fn depth(&self) -> Depth {
        self.stack.len()
    }

    pub fn current(&self) -> Open {
        self.stack.last().copied().unwrap_or_default()
    }

    pub fn hides_text(&self) -> bool {
        self.hiding > 0
    }

    pub fn keeps_spaces(&self) -> bool {
        self.keeping_spaces > 0
    }

    /// The innermost HTML element with one of these names.
    pub fn find<const N: usize>(&self, names: [Name; N]) -> Depth {
        let depth = |name: Name| self.by_name.get(name).map_or(0, |&[html, _]| html);
        names.into_iter().map(depth).max().unwrap_or(0)
    }

    pub fn find_foreign(&self, name: Name) -> Depth {
        self.by_name.get(name).map_or(0, |&[_, foreign]| foreign)
    }

    #[inline(always)]
    pub fn push(&mut self, element: Element, namespace: Namespace) {
        let depth = self.depth() + 1;
        let here_if = |condition, outer| if condition { depth } else { outer };
        let outer = self.current().innermost;
        let bars_items = element.is(SPECIAL) && !matches!(element.name, ADDRESS | DIV | P);
        let innermost = Innermost {
            html: here_if(namespace == Namespace::Html, outer.html),
            special: here_if(element.is(SPECIAL), outer.special),
            scope: here_if(element.is(SCOPE), outer.scope),
            item_barrier: here_if(bars_items, outer.item_barrier),
        };
        if element.name >= self.by_name.len() {
            self.by_name.resize(element.name + 1, [0; 2]);
        }
        let outer_namesake = std::mem::replace(self.depth_of(element.name, namespace), depth);
        self.hiding += usize::from(element.is(HIDDEN));
        self.keeping_spaces += usize::from(element.is(KEEPS_SPACES));
        self.stack.push(Open {
            name: Some(element.name),
            traits: element.traits,
            namespace,
            innermost,
            outer_namesake,
        });
    }

    /// Closes everything inside the element at `depth`.
    pub fn close_inside(&mut self, depth: Depth) {
        while self.depth() > depth {
            self.end_alone(self.depth());
            self.stack.pop();
        }
    }

    /// Closes the element at `depth`, if there is one and it is not outside `barrier`.
    pub fn close_within(&mut self, depth: Depth, barrier: Depth) {
        if depth >= barrier.max(1) {
            self.close_inside(depth - 1);
        }
    }

    /// Ends the innermost element of its name, at `depth`, and leaves those inside it open.
    pub fn end_alone(&mut self, depth: Depth) {
        let open = &mut self.stack[depth - 1];
        let Some(name) = open.name.take() else { return };
        self.hiding -= usize::from(open.traits & HIDDEN != 0);
        self.keeping_spaces -= usize::from(open.traits & KEEPS_SPACES != 0);
        let (namespace, outer_namesake) = (open.namespace, open.outer_namesake);
        *self.depth_of(name, namespace) = outer_namesake;
    }

    fn depth_of(&mut self, name: Name, namespace: Namespace) -> &mut Depth {
        &mut self.by_name[name][usize::from(namespace != Namespace::Html)]
    }
}
