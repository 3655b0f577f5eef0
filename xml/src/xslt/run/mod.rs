//! One transformation.
//!
//! Variables live on the stack, in the calls that run their scope, so a result tree fragment is freed
//! as soon as nothing can refer to it.

mod construct;
mod documents;
mod execute;
mod functions;
mod keys;
mod matching;
mod memory;
mod number;
mod scope;
mod sink;
mod sort;
mod templates;
mod trees;
mod variables;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use typed_arena::Arena;

use super::program::{DEFAULT_MODE, Place, Program};
use super::{Limits, Output, Stylesheet, TransformError, TransformErrorKind as Kind, with_stack};
use crate::xpath::{EvaluationError, Value};
use crate::{Document, Loader, NodeRef, QName};
use documents::Documents;
use memory::Memory;
use scope::Frame;
use sink::Sink;
use trees::Trees;
use variables::{Binding, GlobalState};

/// How many instructions, steps and predicates run between two polls of the caller.
const POLL_INTERVAL: u32 = 1024;

/// The error is boxed so that results fit in registers.
type Ran<T = ()> = Result<T, Box<Failure>>;

struct Failure {
    kind: Kind,
    /// The innermost element that was running.
    place: Option<Place>,
}

impl Failure {
    #[cold]
    fn new(kind: Kind) -> Box<Self> {
        Box::new(Self { kind, place: None })
    }

    fn invalid(what: &'static str, value: &str, expected: &'static str) -> Box<Self> {
        Self::new(Kind::InvalidValue { what, value: value.to_owned(), expected })
    }

    #[cold]
    fn at(mut self: Box<Self>, place: Place) -> Box<Self> {
        self.place.get_or_insert(place);
        self
    }
}

impl From<EvaluationError> for Box<Failure> {
    fn from(error: EvaluationError) -> Self {
        Failure::new(error.into())
    }
}

/// What lasts until the transformation ends.
#[derive(Default)]
struct Store<'t> {
    documents: Arena<Arc<Document>>,
    text: Arena<u8>,
    nodes: Arena<NodeRef<'t>>,
}

struct Run<'t> {
    program: &'t Program,
    loader: &'t dyn Loader,
    limits: &'t Limits,
    keep_going: &'t dyn Fn() -> bool,
    store: &'t Store<'t>,
    source: &'t Document,
    globals: Vec<Cell<GlobalState<'t>>>,
    documents: RefCell<Documents<'t>>,
    trees: Trees,
    memory: Memory,
    messages: RefCell<Vec<String>>,
    depth: Cell<usize>,
    until_poll: Cell<u32>,
}

pub(super) fn transform<'a>(
    Stylesheet { program, loader, limits }: &Stylesheet,
    source: &Document,
    parameters: &[(QName, Value<'a, NodeRef<'a>>)],
    keep_going: &dyn Fn() -> bool,
) -> Result<Output, TransformError> {
    let stripped = documents::strip(source, &program.white_space);
    let globals = program.globals.iter().map(|global| {
        let given = parameters.iter().rfind(|(name, _)| global.is_parameter && *name == global.name);
        Cell::new(given.map_or(GlobalState::Unknown, |(_, value)| GlobalState::Known(Binding::of(value))))
    });
    let store = Store::default();
    let run = Run {
        program,
        loader: &**loader,
        limits,
        keep_going,
        store: &store,
        source: stripped.as_ref().unwrap_or(source),
        globals: globals.collect(),
        documents: RefCell::default(),
        trees: Trees::default(),
        memory: Memory::new(limits.memory),
        messages: RefCell::default(),
        depth: Cell::new(0),
        until_poll: Cell::new(0),
    };
    run.output().map_err(|failure| {
        let place = failure.place.unwrap_or_default();
        let location = program.modules[place.module].location.clone();
        TransformError { kind: failure.kind, location, offset: program.element(place).offset() }
    })
}

impl Run<'_> {
    fn output(&self) -> Ran<Output> {
        let mut sink = Sink::new(self.memory.account());
        self.apply(&Frame::at(self.source.root()), DEFAULT_MODE, None, &mut sink)?;
        let (document, unescaped, _) = sink.finish()?;
        Output::new(document, unescaped, Arc::clone(&self.program.output), self.messages.take())
            .map_err(Failure::new)
    }

    #[inline]
    fn tick(&self) -> Ran {
        match self.until_poll.get().checked_sub(1) {
            Some(left) => self.until_poll.set(left),
            None if (self.keep_going)() => self.until_poll.set(POLL_INTERVAL),
            None => return Err(Failure::new(Kind::Stopped)),
        }
        Ok(())
    }

    /// Every way to recurse leads through here.
    #[inline]
    fn nested<T>(&self, work: impl FnOnce() -> Ran<T>) -> Ran<T> {
        let depth = self.depth.get();
        if depth >= self.limits.depth {
            return Err(Failure::new(Kind::TooDeep(self.limits.depth)));
        }
        self.tick()?;
        self.depth.set(depth + 1);
        let result = with_stack(work);
        self.depth.set(depth);
        result
    }
}
