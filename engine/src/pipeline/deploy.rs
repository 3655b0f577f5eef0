//! Compiles a pipeline and what it calls, and configures their pipelets.

use std::path::Path;

use super::{Catalogue, Pipelet, Pipeline, Process};
use crate::compile::{compile, processor_message};
use crate::deployment::Located;
use crate::problem::Hint;
use crate::program::{Kind, PipeletCall};
use crate::{Configuration, Diagnostic, Endpoint, Problem, Program, Severity};

impl Pipeline {
    /// Deploys the process in a file. It gives `None` if it added an error to `diagnostics`.
    pub fn deploy_file(
        file: &Path,
        configuration: &Configuration,
        catalogue: &dyn Catalogue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let main = configuration.process_in(file).map_err(|error| diagnostics.push(error)).ok()?;
        Deployer { configuration, catalogue, diagnostics, wanted: vec![main] }.deploy()
    }

    /// Like [`deploy_file`](Self::deploy_file), by the name of the process.
    pub fn deploy_named(
        name: &str,
        configuration: &Configuration,
        catalogue: &dyn Catalogue,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Self> {
        let Some(main) =
            configuration.process_named(name, None).map_err(|error| diagnostics.push(error)).ok()?
        else {
            let problem = Problem::UnknownProcess(name.into(), configuration.hint_for(name));
            diagnostics.push(Diagnostic::in_file(configuration.folder(), problem));
            diagnostics.extend(configuration.unreadable_files());
            return None;
        };
        Deployer { configuration, catalogue, diagnostics, wanted: vec![main] }.deploy()
    }
}

struct Deployer<'a> {
    configuration: &'a Configuration,
    catalogue: &'a dyn Catalogue,
    diagnostics: &'a mut Vec<Diagnostic>,
    /// Grows as invokes are found. A process's place here is its place in the pipeline.
    wanted: Vec<Located<'a>>,
}

impl<'a> Deployer<'a> {
    fn deploy(mut self) -> Option<Pipeline> {
        let known = self.diagnostics.len();
        let mut processes = Vec::new();
        while let Some(located) = self.wanted.get(processes.len()).cloned() {
            processes.push(self.process(&located));
        }
        let mut processes: Vec<_> = processes.into_iter().collect::<Option<_>>()?;
        self.check_operations(&processes);
        // Configuring may open indexes and connections, so it waits until nothing else is wrong.
        let failed = |diagnostics: &[Diagnostic]| {
            diagnostics[known..].iter().any(|found| found.severity() == Severity::Error)
        };
        if failed(self.diagnostics) {
            return None;
        }
        processes.iter_mut().for_each(|process| self.configure_pipelets(process));
        let pipeline = Pipeline { processes, timeout: self.wanted[0].unit.settings.timeout };
        if failed(self.diagnostics) {
            pipeline.close();
            return None;
        }
        Some(pipeline)
    }

    fn process(&mut self, located: &Located<'a>) -> Option<Process> {
        if !located.is_active() {
            self.diagnostics.push(located.report(Problem::Inactive(located.process.name.clone())));
        }
        let program = compile(&located.process.source, &located.unit.settings.filter, self.diagnostics)?;
        let mut partners = Vec::new();
        for (_, activity) in program.activities() {
            let problems = match &activity.kind {
                Kind::Pipelet(call) => self.check_class(call),
                Kind::Invoke { endpoint, .. } => {
                    partners.extend(
                        self.find_partner(located, &program, *endpoint, activity.offset)
                            .map(|partner| (*endpoint, partner)),
                    );
                    continue;
                }
                _ => continue,
            };
            self.diagnostics
                .extend(problems.into_iter().map(|problem| program.source.report(activity.offset, problem)));
        }
        Some(Process { program, pipelets: Vec::new(), partners })
    }

    fn check_class(&self, call: &PipeletCall) -> Vec<Problem> {
        let Some(manifest) = self.catalogue.manifest(&call.class) else {
            return vec![Problem::UnknownClass(
                call.class.clone(),
                Hint::nearest(&call.class, self.catalogue.classes()),
            )];
        };
        let declared = || manifest.parameters.iter().map(|parameter| parameter.name.as_str());
        let is_unknown = |key: &str| {
            declared().next().is_some() && !key.starts_with('_') && manifest.parameter(key).is_none()
        };
        let unknown = call.configuration.iter().filter(|(key, _)| is_unknown(key));
        let unknown = unknown
            .map(|(key, _)| Problem::UnknownParameter(key.to_string(), Hint::nearest(key, declared())));
        let loses_result = manifest.splits_or_drops && call.output.is_none();
        unknown.chain(loses_result.then_some(Problem::LosesResult)).collect()
    }

    /// `None` once it has reported why. `offset` is that of the `invoke`.
    fn find_partner(
        &mut self,
        caller: &Located<'a>,
        program: &Program,
        endpoint: Endpoint,
        offset: usize,
    ) -> Option<usize> {
        let link = &program.operation(endpoint).partner_link;
        let name = self.configuration.partner_of(caller, link);
        if let Some(known) = self.wanted.iter().position(|wanted| wanted.process.name == name) {
            return Some(known);
        }
        let found = self.configuration.process_named(&name, Some(caller.unit));
        let Some(partner) = found.map_err(|diagnostic| self.diagnostics.push(diagnostic)).ok()? else {
            let problem = Problem::UnboundPartner(link.clone(), self.configuration.hint_for(&name));
            self.diagnostics.push(program.source.report(offset, problem));
            self.diagnostics.extend(self.configuration.unreadable_files());
            return None;
        };
        self.wanted.push(partner);
        Some(self.wanted.len() - 1)
    }

    fn check_operations(&mut self, processes: &[Process]) {
        let main = &processes[0].program;
        let start = main.operation(main.start);
        if start.input != processor_message() || start.output != Some(processor_message()) {
            self.diagnostics.push(self.wanted[0].report(Problem::NotAPipeline));
        }
        for process in processes {
            for (_, activity) in process.program.activities() {
                let Kind::Invoke { endpoint, .. } = activity.kind else { continue };
                let Some(partner) = process.partner(endpoint).map(|partner| &processes[partner].program)
                else {
                    continue;
                };
                let (invoked, offered) =
                    (process.program.operation(endpoint), partner.operation(partner.start));
                if (&invoked.name, &invoked.input, &invoked.output)
                    != (&offered.name, &offered.input, &offered.output)
                {
                    let problem = Problem::PartnerMismatch(partner.name.local.clone());
                    self.diagnostics.push(process.program.source.report(activity.offset, problem));
                }
            }
        }
    }

    fn configure_pipelets(&mut self, process: &mut Process) {
        let pipelets = process.program.activities().map(|(_, activity)| {
            let Kind::Pipelet(call) = &activity.kind else { return None };
            let report = |error| {
                self.diagnostics.push(process.program.source.report(activity.offset, Problem::Pipelet(error)))
            };
            let instance =
                self.catalogue.instantiate(&call.class, &call.configuration).map_err(report).ok()?;
            Some(Pipelet { instance, per_record: self.catalogue.manifest(&call.class)?.per_record })
        });
        process.pipelets = pipelets.collect();
    }
}
