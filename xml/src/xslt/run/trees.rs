//! What a transformation has learnt about each tree. Nodes are kept as indices, so that this may
//! outlive a tree.

use std::cell::{Cell, RefCell, RefMut};
use std::ops::Range;
use std::rc::Rc;

use hashbrown::HashMap;

use super::keys::KeyIndex;
use crate::Document;

#[derive(Default)]
pub(super) struct Trees {
    by_serial: RefCell<HashMap<u64, Tree>>,
    count: Cell<usize>,
}

#[derive(Default)]
pub(super) struct Tree {
    /// Unlike the serial, it is the same in every run.
    pub number: usize,
    /// Where `document()` found it.
    pub location: Option<Rc<str>>,
    /// By the key's number. An index is absent while it is being built.
    pub keys: HashMap<usize, Option<Rc<KeyIndex>>>,
    /// What a pattern's step selects, by its memo and the node that it starts from.
    pub members: HashMap<(usize, u32), Box<[u32]>>,
    /// What `xsl:number` has counted, by its memo and the last node.
    pub counts: HashMap<(usize, u32), u32>,
    /// The parts of a fragment's text that were written with output escaping disabled.
    pub unescaped: Option<Rc<[Range<usize>]>>,
}

impl Trees {
    /// Drop it before evaluating anything.
    pub fn of(&self, document: &Document) -> RefMut<'_, Tree> {
        RefMut::map(self.by_serial.borrow_mut(), |trees| {
            let new = || Tree { number: self.count.replace(self.count.get() + 1), ..Tree::default() };
            trees.entry(document.serial()).or_insert_with(new)
        })
    }

    pub fn unescaped(&self, document: &Document) -> Option<Rc<[Range<usize>]>> {
        self.by_serial.borrow().get(&document.serial())?.unescaped.clone()
    }

    pub fn forget(&self, document: &Document) {
        self.by_serial.borrow_mut().remove(&document.serial());
    }
}
