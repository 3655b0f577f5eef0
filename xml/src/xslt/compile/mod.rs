//! From the trees of a style sheet to a [`Program`].

mod body;
mod construct;
mod declarations;
mod element;
mod expression;
mod grammar;
mod modules;
mod pattern;
mod settings;
mod symbols;

use std::sync::Arc;

use hashbrown::HashSet;

use super::StylesheetError;
use super::instruction::Namespaces;
use super::program::{Module, Program};
use super::rules::{Rule, Rules};
use crate::{Document, Loader, QName};
use element::Element;
use symbols::Symbols;

type Compiled<T = ()> = Result<T, StylesheetError>;

pub(super) fn compile(location: &str, document: Arc<Document>, loader: &dyn Loader) -> Compiled<Program> {
    let (modules, declarations) = modules::load(location, document, loader)?;
    let declarations = Vec::from_iter(declarations.into_iter().map(|declaration| {
        let module = declaration.place.module;
        let Module { location, document } = &modules[module];
        (Element { node: document.node(declaration.place.node), module, location }, declaration.imports)
    }));

    let mut compiler = Compiler { symbols: Symbols::of(&declarations)?, ..Compiler::default() };
    compiler.program.attribute_sets.resize_with(compiler.symbols.attribute_sets.len(), Vec::new);
    for (element, imports) in declarations {
        compiler.declaration(element, imports)?;
    }

    let Compiler { mut program, symbols, rules, .. } = compiler;
    let mut modes = Vec::from_iter((0..=symbols.modes.len()).map(|_| Vec::new()));
    rules.into_iter().for_each(|rule| modes[rule.mode].push(rule));
    program.modes = modes.into_iter().map(Rules::new).collect();
    program.modules = modules;
    Ok(program)
}

#[derive(Default)]
struct Compiler {
    program: Program,
    symbols: Symbols,
    rules: Vec<Rule>,
    namespace_lists: HashSet<Namespaces>,
    /// The local variables in scope, the nearest last.
    locals: Vec<QName>,
    /// How many bodies enclose the one being compiled.
    depth: usize,
    /// How many numbers have been given out for what a transformation remembers.
    memos: usize,
}

impl Compiler {
    fn new_memo(&mut self) -> usize {
        self.memos += 1;
        self.memos
    }
}
