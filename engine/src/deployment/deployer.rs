//! Checks processes, and makes them ready to run. `check`, `run` and `serve` all come through here.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::bindings::Binder;
use super::process::{Catalogue, Pipelet, Process};
use super::{Callee, Configuration, Definition, Located, SEARCH_DEPTH, parameters};
use crate::compile::compile;
use crate::element::Mistake;
use crate::files::Files;
use crate::program::{Function, Kind, PipeletCall};
use crate::{Diagnostic, Partners, Pipeline, Problem, Program};

/// Which files a style sheet loads shows only as it runs, so all of these beside it are kept with its process.
const DOCUMENT_EXTENSIONS: [&str; 4] = ["xml", "xsd", "xsl", "xslt"];

pub struct Deployer<'a> {
    pub(super) configuration: &'a Configuration,
    pub(super) catalogue: &'a dyn Catalogue,
    /// All that it has found. Each process's are in the order of their files and lines.
    pub diagnostics: Vec<Diagnostic>,
    /// Processes that are in no file of the configuration, and may be invoked too.
    pub others: Vec<Arc<Definition>>,
    /// A class that no bundle provides is then only a warning, and calls fail at its activity.
    pub awaits_classes: bool,
}

/// A process whose pipelets are not configured yet, and whether it is free of errors.
type Checked = (Process, bool);

impl<'a> Deployer<'a> {
    pub fn new(configuration: &'a Configuration, catalogue: &'a dyn Catalogue) -> Self {
        Self { configuration, catalogue, diagnostics: Vec::new(), others: Vec::new(), awaits_classes: false }
    }

    /// Checks every process, those that `deploy.xml` marks as inactive too. Gives their number.
    pub fn check_all(&mut self) -> usize {
        let all = self.configuration.all_processes(&mut self.diagnostics);
        self.check_together(&all);
        all.len() + self.configuration.unreadable_paths().count()
    }

    /// Checks the process in a file, with those that it calls. Gives their number.
    pub fn check_file(&mut self, file: &Path) -> usize {
        let main = self.attempt(self.configuration.process_in(file));
        main.map_or(1, |main| self.check_with_callees(main).len().max(1))
    }

    /// Deploys each active process that has no error.
    pub fn deploy_all(&mut self) -> Vec<Process> {
        let mut all = self.configuration.all_processes(&mut self.diagnostics);
        all.retain(Located::is_active);
        let sound = self.check_together(&all).into_iter().filter(|(_, is_sound)| *is_sound);
        sound.filter_map(|(process, _)| self.configure(process)).collect()
    }

    /// Deploys the pipeline in a file, with the processes that it calls.
    pub fn pipeline_in(&mut self, file: &Path, partners: Arc<dyn Partners>) -> Option<Pipeline> {
        let main = self.attempt(self.configuration.process_in(file))?;
        self.pipeline(main, partners)
    }

    /// Like [`pipeline_in`](Self::pipeline_in), by the name of the process.
    pub fn pipeline_named(&mut self, name: &str, partners: Arc<dyn Partners>) -> Option<Pipeline> {
        let Some(main) = self.attempt(self.configuration.process_named(name, None))? else {
            let unknown =
                Diagnostic::in_file(self.configuration.folder(), Problem::UnknownProcess(name.into()));
            self.diagnostics.push(unknown.suggesting(name, self.configuration.names()));
            self.diagnostics.extend(self.configuration.unreadable_files());
            return None;
        };
        self.pipeline(main, partners)
    }

    fn pipeline(&mut self, main: Located<'a>, partners: Arc<dyn Partners>) -> Option<Pipeline> {
        let known = self.diagnostics.len();
        let checked = self.check_with_callees(main.clone());
        for (located, _) in checked.iter().filter(|(located, _)| !located.is_active()) {
            self.diagnostics.push(located.report(Problem::Inactive(located.process.name.clone())));
        }
        let address = checked.first().and_then(|(_, main)| main.pipeline_address());
        // Configuring may open indexes and connections, so it waits until nothing else is wrong.
        if self.diagnostics[known..].iter().any(Diagnostic::is_error) {
            return None;
        }
        let address = self.attempt(address.ok_or_else(|| main.report(Problem::NotAPipeline)))?;
        let count = checked.len();
        let processes = checked.into_iter().filter_map(|(_, process)| self.configure(process).map(Arc::new));
        let processes: Vec<_> = processes.collect();
        if processes.len() < count {
            processes.iter().for_each(|process| drop(process.close()));
            return None;
        }
        let find = |name: &str, _: &_| processes.iter().find(|process| process.name() == name).cloned();
        Some(Pipeline::link(Arc::clone(&processes[0]), address, find, partners))
    }

    fn check_with_callees(&mut self, main: Located<'a>) -> Vec<(Located<'a>, Process)> {
        let (mut wanted, mut checked) = (vec![main], Vec::new());
        let mut place = 0;
        while let Some(located) = wanted.get(place).cloned() {
            place += 1;
            let Some((process, _)) = self.check(&located, None) else { continue };
            for (.., callee) in process.callees() {
                if wanted.iter().all(|known| known.process.name != callee.name) {
                    let found = self.configuration.process_named(&callee.name, Some(located.unit));
                    wanted.extend(self.attempt(found).flatten());
                }
            }
            checked.push((located, process));
        }
        let processes: Vec<_> = checked.iter().map(|(_, process)| process).collect();
        processes.iter().for_each(|caller| _ = self.check_invokes(caller, &processes));
        checked
    }

    fn check_together(&mut self, all: &[Located<'a>]) -> Vec<Checked> {
        let checked: Vec<_> = all.iter().filter_map(|located| self.check(located, None)).collect();
        let processes: Vec<_> =
            checked.iter().filter(|(_, is_sound)| *is_sound).map(|(process, _)| process).collect();
        let fit: Vec<_> = checked.iter().map(|(caller, _)| self.check_invokes(caller, &processes)).collect();
        checked.into_iter().zip(fit).map(|((process, is_sound), fits)| (process, is_sound && fits)).collect()
    }

    pub(super) fn check(
        &mut self,
        located: &Located<'a>,
        callees: Option<&BTreeMap<String, Callee>>,
    ) -> Option<Checked> {
        let (configuration, source, mut found) = (self.configuration, &located.process.source, Vec::new());
        let files = &configuration.files.keeping(configuration.imports.clone());
        let process = compile(source, files, &located.unit.settings.filter, &mut found).map(|mut program| {
            for activity in &program.activities {
                let Kind::Pipelet(call) = &activity.kind else { continue };
                let mistakes = self.check_pipelet(call, activity.offset);
                found.extend(mistakes.into_iter().map(|mistake| mistake.in_source(source)));
            }
            let mut binder = Binder {
                configuration,
                located,
                files,
                others: &self.others,
                callees,
                diagnostics: &mut found,
            };
            let (partners, offers) = binder.bind(&mut program);
            keep_documents(&program, located, files);
            let callees = partners.iter().filter_map(|it| Some((it.link.clone(), it.process.clone()?)));
            let definition = Arc::new(Definition {
                name: located.process.name.clone(),
                file: files.name_of(&source.path),
                text: source.text.clone(),
                imports: files.snapshot(),
                settings: located.unit.settings.clone(),
                terms: located.terms().cloned().unwrap_or_default(),
                callees: callees.collect(),
                layout: program.layout(),
            });
            let (timeout, is_in_memory) = (definition.settings.timeout, definition.terms.is_in_memory);
            let (pipelets, farewell) = (Vec::new(), OnceLock::new());
            let mut process =
                Process { program, pipelets, partners, offers, definition, timeout, is_in_memory, farewell };
            process.is_in_memory |= process.pipeline_address().is_some() && process.is_self_contained();
            process
        });
        let is_sound = !found.iter().any(Diagnostic::is_error);
        let place = |found: &Diagnostic| found.position().map(|position| (position.line, position.column));
        found.sort_by_key(|found| (found.file() == source.path, found.file().to_owned(), place(found)));
        found.dedup_by_key(|found| found.to_string());
        self.diagnostics.append(&mut found);
        Some((process?, is_sound))
    }

    fn check_pipelet(&self, call: &PipeletCall, offset: usize) -> Vec<Mistake> {
        if let Some(manifest) = self.catalogue.manifest(&call.class) {
            return parameters::check(call, manifest, offset);
        }
        let problem = if self.awaits_classes { Problem::AwaitedClass } else { Problem::UnknownClass };
        vec![
            Mistake::at(offset, problem(call.class.clone()))
                .suggesting(&call.class, self.catalogue.classes()),
        ]
    }

    /// Whether each of `processes` that the caller invokes receives what it is sent.
    fn check_invokes(&mut self, caller: &Process, processes: &[&Process]) -> bool {
        let known = self.diagnostics.len();
        for (endpoint, operation, callee) in caller.callees() {
            let found = processes.iter().find(|process| process.name() == callee.name);
            let invokes = |kind: &Kind| matches!(kind, Kind::Invoke(invoke) if invoke.endpoint == endpoint);
            if found.is_some_and(|found| found.address_for(operation, callee).is_none())
                && let Some(invoke) =
                    caller.program.activities.iter().find(|activity| invokes(&activity.kind))
            {
                let mismatch = Problem::PartnerMismatch(callee.name.clone());
                self.diagnostics.push(caller.program.source.report(invoke.offset, mismatch));
            }
        }
        self.diagnostics.len() == known
    }

    pub(super) fn configure(&mut self, mut process: Process) -> Option<Process> {
        let known = self.diagnostics.len();
        let pipelets = process.program.activities.iter().map(|activity| {
            let Kind::Pipelet(call) = &activity.kind else { return None };
            let per_record = self.catalogue.manifest(&call.class)?.per_record;
            let instance = self.catalogue.instantiate(&call.class, &call.configuration);
            let refusal = |error| process.program.source.report(activity.offset, Problem::Pipelet(error));
            Some(Pipelet { instance: self.attempt(instance.map_err(refusal))?, per_record })
        });
        process.pipelets = pipelets.collect();
        if self.diagnostics.len() > known {
            process.close();
            return None;
        }
        Some(process)
    }

    pub(super) fn attempt<T>(&mut self, outcome: Result<T, Diagnostic>) -> Option<T> {
        outcome.map_err(|diagnostic| self.diagnostics.push(diagnostic)).ok()
    }
}

fn keep_documents(program: &Program, located: &Located<'_>, files: &Files) {
    let loads = |function: &Function| matches!(function, Function::Transform { stylesheet: Ok(sheet), .. } if sheet.loads_documents());
    for extension in DOCUMENT_EXTENSIONS.iter().filter(|_| program.functions.iter().any(loads)) {
        let found = located.unit.files_named(extension, SEARCH_DEPTH);
        found.iter().filter_map(|file| files.resolve(file, "").ok()).for_each(|file| drop(files.read(&file)));
    }
}
