//! Turns a process file into a [`Program`], and reports everything that keeps it from running.
//!
//! It goes on after a mistake, so that the user learns of all of them at once. `grammar` and `rules`
//! find what is wrong with an element as it is written, the compiler proper what is wrong with its
//! names, and `order` and `survey` what is wrong with the whole.

mod activity;
mod copy;
mod correlation;
mod declarations;
mod expression;
mod functions;
mod grammar;
mod handlers;
mod links;
mod messaging;
mod order;
mod partner_links;
mod payload;
mod pipelet;
mod reads;
mod rules;
mod scope;
mod shortcut;
mod snapshots;
mod survey;
mod validation;
mod variables;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use millrace_xml::xslt::Stylesheet;
use millrace_xml::{Node, NodeRef, QName};

use crate::data::Demand;
use crate::element::{Element, Mistake, Read};
use crate::files::Files;
use crate::names::{BPEL, EARLIER_BPEL, MILLRACE, PROC};
use crate::program::{Activity, Kind};
use crate::source::Source;
use crate::wsdl::Definitions;
use crate::{ActivityId, Diagnostic, Fault, Problem, Program, Severity, Violation};
use declarations::Declarations;
use links::DeclaredLink;
use scope::Purpose;
use survey::Survey;

/// Compiles the process in `source`. `filter` is what its variables may show of a record.
/// If it adds an error to `diagnostics`, the program is only fit to be checked further.
pub(crate) fn compile(
    source: &Arc<Source>,
    files: &Files,
    filter: &Demand,
    diagnostics: &mut Vec<Diagnostic>,
) -> Option<Program> {
    let name = process_name(source).map_err(|diagnostic| diagnostics.push(diagnostic)).ok()?;
    let known = diagnostics.len();
    let definitions = Definitions::imported_by(source, files, diagnostics);
    let mut compiler = Compiler {
        program: Program::new(name, Arc::clone(source), definitions),
        files,
        filter,
        mistakes: grammar::check(source.root()),
        reads: Vec::new(),
        scopes: Vec::new(),
        handler_owners: Vec::new(),
        links: Vec::new(),
        flows: Vec::new(),
        survey: Survey::default(),
        stylesheets: HashMap::new(),
        current: ActivityId::PROCESS,
    };
    compiler.process(source.root());
    let Compiler { mut program, mistakes, reads, .. } = compiler;
    let has_causes = diagnostics[known..].iter().any(Diagnostic::is_error)
        || mistakes.iter().any(|mistake| is_error(mistake) && !mistake.is_consequence);
    // A broken message is reported where it is first used.
    let mut broken = HashSet::new();
    let shown = mistakes.into_iter().filter(|mistake| match &*mistake.problem {
        _ if has_causes && mistake.is_consequence => false,
        Problem::Rule(part @ Violation::UndefinedPart(..)) => broken.insert(part.to_string()),
        _ => true,
    });
    diagnostics.extend(shown.map(|mistake| mistake.in_source(source)));
    program.converses = program.takes_several_messages_or_keys();
    link_successors(&mut program.activities);
    snapshots::plan(&mut program.activities, &reads, filter);
    Some(program)
}

fn is_error(mistake: &Mistake) -> bool {
    mistake.problem.severity() == Severity::Error
}

/// What ends a `sequence` or `repeatUntil`, and each branch of an `if`, is followed by what follows its parent.
fn link_successors(activities: &mut [Activity]) {
    for index in 0..activities.len() {
        if let Some(parent) = activities[index].parent.map(|parent| &activities[parent.index()])
            && let Kind::Sequence(_) | Kind::If { .. } | Kind::RepeatUntil(_) = parent.kind
        {
            activities[index].next = activities[index].next.or(parent.next);
        }
    }
}

pub(crate) fn process_name(source: &Source) -> Result<QName, Diagnostic> {
    let process = source.root();
    if EARLIER_BPEL.contains(&process.name().namespace) {
        return Err(source.report(process.offset(), Problem::EarlierBpel));
    }
    let name = process.expect_root(BPEL, "process").and_then(|()| process.required("name"));
    let name = name.map_err(|mistake| mistake.in_source(source))?;
    Ok(QName::new(process.attribute("targetNamespace").unwrap_or_default(), name))
}

struct Compiler<'a> {
    program: Program,
    files: &'a Files,
    filter: &'a Demand,
    mistakes: Vec<Mistake>,
    /// For each activity, the attributes that its own expressions can read.
    reads: Vec<Demand>,
    /// The scopes around the current activity, the innermost last.
    scopes: Vec<Declarations<'a>>,
    /// For each handler around it, the place in `scopes` of the scope that it belongs to, and whether it is a `catch`.
    handler_owners: Vec<(usize, bool)>,
    /// Beside each of the program's links, what is known of it.
    links: Vec<DeclaredLink<'a>>,
    /// The links of each `flow` around the current activity, by name.
    flows: Vec<HashMap<&'a str, usize>>,
    survey: Survey<'a>,
    stylesheets: HashMap<String, Result<Arc<Stylesheet>, Fault>>,
    current: ActivityId,
}

impl<'a> Compiler<'a> {
    fn process(&mut self, process: NodeRef<'a>) {
        for extension in process.items("extensions", "extension") {
            let namespace = extension.optional("namespace").unwrap_or_default();
            if extension.flag("mustUnderstand") && ![PROC, MILLRACE].contains(&namespace) {
                self.report(extension, Violation::Extension(namespace.into()));
            }
        }
        self.scope(process, Purpose::Process, |_| ());
        self.connect_links();
        self.check_order();
        self.check_messaging(process);
        self.mark_caught_pipelets();
        self.compile_schemas();
    }

    /// Numbers an activity before its children. One that cannot be built is reported, and stands as `empty`.
    fn add_activity(
        &mut self,
        element: NodeRef<'a>,
        build: impl FnOnce(&mut Self) -> Read<Kind>,
    ) -> ActivityId {
        let id = self.next_id();
        let parent = std::mem::replace(&mut self.current, id);
        self.program.activities.push(Activity {
            name: element.optional("name").unwrap_or(element.local()).into(),
            offset: element.offset(),
            parent: Some(parent).filter(|_| id != ActivityId::PROCESS),
            end: id,
            next: None,
            kind: Kind::Empty,
            leaving: Vec::new(),
            demand_after: Demand::default(),
        });
        self.reads.push(Demand::default());
        let kind = build(self);
        let (kind, end) = (self.attempt(kind).unwrap_or(Kind::Empty), self.next_id());
        let activity = self.activity_mut(id);
        (activity.kind, activity.end) = (kind, end);
        self.current = parent;
        id
    }

    fn next_id(&self) -> ActivityId {
        ActivityId(self.program.activities.len() as u32)
    }

    fn activity_mut(&mut self, id: ActivityId) -> &mut Activity {
        &mut self.program.activities[id.index()]
    }

    fn report(&mut self, element: NodeRef<'_>, problem: impl Into<Problem>) {
        self.mistakes.push(element.mistake(problem));
    }

    /// Reports a mistake and goes on.
    fn attempt<T>(&mut self, outcome: Read<T>) -> Option<T> {
        outcome.map_err(|mistake| self.mistakes.push(mistake)).ok()
    }

    /// Reports a mistake now, so that a later `?` on another one cannot lose it.
    fn noted<T>(&mut self, outcome: Read<T>) -> Read<T> {
        self.attempt(outcome).ok_or_else(consequence)
    }

    /// A mistake from looking in the imports.
    fn not_found(&self, element: NodeRef<'_>, violation: Violation) -> Mistake {
        let is_missing = matches!(
            violation,
            Violation::Undefined(..) | Violation::UndefinedPart(..) | Violation::NoAlias(..)
        );
        element.mistake(violation).consequence_if(is_missing && self.program.definitions.are_incomplete)
    }
}

/// Stands for a mistake that has been reported.
fn consequence() -> Mistake {
    Mistake::at(0, Problem::Unsupported("this process".into())).consequence_if(true)
}
