//! Turns a process file into a [`Program`], and reports everything that keeps it from running.

mod activity;
mod copy;
mod definitions;
mod element;
mod expression;
mod grammar;
mod messaging;
mod pipelet;
mod reads;
mod scope;
mod shortcut;
mod snapshots;

use std::sync::Arc;

use millrace_xml::{Node, NodeRef, QName};

use definitions::Definitions;
pub(crate) use definitions::processor_message;
pub(crate) use element::{Element, Mistake};
use scope::Declarations;

use crate::data::Demand;
use crate::names::{BPEL, PROC};
use crate::program::{Activity, Kind, Operation, Shortcut, Slot};
use crate::source::Source;
use crate::{ActivityId, Diagnostic, Endpoint, Problem, Program, Severity};

type Compiled<T> = Result<T, Mistake>;

/// Compiles the process in `source`. `filter` is what its variables may show of a record.
/// Gives `None` if it added an error to `diagnostics`.
pub(crate) fn compile(
    source: &Arc<Source>,
    filter: &Demand,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Program> {
    let process = source.root();
    let mut found = Vec::new();
    let name = process_name(source).map_err(|diagnostic| diagnostics.push(diagnostic)).ok()?;
    let mut compiler = Compiler {
        definitions: Definitions::imported_by(source, &mut found),
        filter,
        mistakes: grammar::check(process),
        activities: Vec::new(),
        reads: Vec::new(),
        slots: Vec::new(),
        shortcuts: Vec::new(),
        operations: Vec::new(),
        scopes: Vec::new(),
        current: ActivityId::PROCESS,
        start: None,
    };
    if found.is_empty() && compiler.mistakes.iter().all(|mistake| !mistake.is_error()) {
        compiler.process(process);
    }
    compiler.mistakes.sort_by_key(|mistake| mistake.offset);
    found.extend(compiler.mistakes.into_iter().map(|mistake| mistake.in_source(source)));
    let failed = found.iter().any(|diagnostic| diagnostic.severity() == Severity::Error);
    diagnostics.append(&mut found);

    let Compiler { mut activities, reads, slots, shortcuts, operations, start, .. } = compiler;
    let start = start.filter(|_| !failed)?;
    link_successors(&mut activities);
    snapshots::plan(&mut activities, &reads, filter);
    Some(Program { name, source: Arc::clone(source), activities, slots, shortcuts, operations, start })
}

/// The last activity of a `sequence`, and each branch of an `if`, is followed by what follows its parent.
fn link_successors(activities: &mut [Activity]) {
    for index in 0..activities.len() {
        let parent = activities[index].parent.map(|parent| &activities[parent.index()]);
        if let Some(&Activity { kind: Kind::Sequence(_) | Kind::If { .. }, next, .. }) = parent {
            activities[index].next = activities[index].next.or(next);
        }
    }
}

pub(crate) fn process_name(source: &Source) -> Result<QName, Diagnostic> {
    let process = source.root();
    let name = process.expect_root(BPEL, "process").and_then(|()| process.required("name"));
    let name = name.map_err(|mistake| mistake.in_source(source))?;
    Ok(QName::new(process.attribute("targetNamespace").unwrap_or_default(), name))
}

struct Compiler<'a> {
    definitions: Definitions,
    filter: &'a Demand,
    mistakes: Vec<Mistake>,
    activities: Vec<Activity>,
    /// For each activity, the attributes that its own expressions can read.
    reads: Vec<Demand>,
    slots: Vec<Slot>,
    shortcuts: Vec<Shortcut>,
    operations: Vec<Operation>,
    /// The scopes around the current activity, the innermost last.
    scopes: Vec<Declarations>,
    current: ActivityId,
    start: Option<Endpoint>,
}

impl Compiler<'_> {
    fn process(&mut self, process: NodeRef<'_>) {
        for extension in process.bpel_children("extensions").flat_map(|list| list.bpel_children("extension"))
        {
            let namespace = extension.attribute("namespace").unwrap_or_default();
            if self.attempt(extension.flag("mustUnderstand")) == Some(true) && namespace != PROC {
                self.mistakes.push(extension.mistake(Problem::Extension(namespace.into())));
            }
        }
        self.add_activity(process, |compiler| compiler.scope(process, None));
        let Some(start) = self.start else {
            if self.mistakes.iter().all(|mistake| !mistake.is_error()) {
                self.mistakes.push(process.mistake(Problem::NoStart));
            }
            return;
        };
        let name = process.attribute("name").unwrap_or_default().trim();
        let is_allowed = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
        let is_pipeline = self.operations[start.0 as usize].input == processor_message();
        if is_pipeline && (name.is_empty() || !name.chars().all(is_allowed)) {
            self.mistakes.push(process.mistake(Problem::PipelineName(name.into())));
        }
    }

    /// Numbers an activity before its children. One that cannot be built is reported, and stands as `empty`.
    fn add_activity(
        &mut self,
        element: NodeRef<'_>,
        build: impl FnOnce(&mut Self) -> Compiled<Kind>,
    ) -> ActivityId {
        let id = ActivityId(self.activities.len() as u32);
        let parent = std::mem::replace(&mut self.current, id);
        self.activities.push(Activity {
            name: element.attribute("name").unwrap_or(element.name().local).into(),
            offset: element.offset(),
            parent: Some(parent).filter(|_| id != ActivityId::PROCESS),
            next: None,
            kind: Kind::Empty,
            demand_after: Demand::default(),
        });
        self.reads.push(Demand::default());
        let kind = build(self);
        self.activities[id.index()].kind = self.attempt(kind).unwrap_or(Kind::Empty);
        self.current = parent;
        id
    }

    /// Reports a mistake and goes on, so that the user learns of all of them at once.
    fn attempt<T>(&mut self, outcome: Compiled<T>) -> Option<T> {
        outcome.map_err(|mistake| self.mistakes.push(mistake)).ok()
    }
}
