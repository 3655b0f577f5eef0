//! Deploys processes that are in no file: posted ones, and stored ones.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use super::process::{Catalogue, Process};
use super::{Callee, Configuration, Definition, Deployer, Located};
use crate::Problem;
use crate::files::Files;

impl<'a> Deployer<'a> {
    /// Deploys a pipeline that is in no file. It may import what lies beside the configuration's own.
    pub fn deploy_pipeline(&mut self, name: &str, text: &str) -> Option<Process> {
        let (located, process) = self.check_text(&self.place_for(name), text, None)?;
        let refusal = match process.pipeline_address() {
            _ if process.name() != name => Problem::OtherName(process.name().into(), name.into()),
            None => Problem::NotAPipeline,
            Some(_) if process.program.converses => Problem::PostedConversation,
            Some(_) => return self.configure(process),
        };
        self.diagnostics.push(located.report(refusal));
        None
    }

    /// Deploys a process that is in no file. It takes over the imports and settings of the `earlier`
    /// definition of its name, or else of the configuration's process of that name.
    pub fn deploy_text(
        &mut self,
        text: &str,
        earlier: impl FnOnce(&str) -> Option<Arc<Definition>>,
    ) -> Option<Process> {
        let (configuration, others) = (self.configuration, self.others.clone());
        let name =
            self.attempt(configuration.process_from_text(&self.place_for("a process"), text))?.process.name;
        if let Some(earlier) = earlier(&name) {
            return self.within(&earlier, &configuration.files, |inner, path| {
                inner.others = others;
                let (_, process) = inner.check_text(path, text, None)?;
                inner.configure(process)
            });
        }
        let configured = configuration.process_named(&name, None).ok().flatten();
        let path = configured
            .as_ref()
            .map_or_else(|| self.place_for(&name), |known| known.process.source.path.clone());
        let located = self.attempt(configuration.process_from_text(&path, text))?;
        let located = Located { unit: configured.map_or(located.unit, |known| known.unit), ..located };
        let (process, _) = self.check(&located, None).filter(|(_, is_sound)| *is_sound)?;
        self.configure(process)
    }

    /// Deploys a process again, from nothing but its definition.
    pub fn restore(&mut self, definition: &Definition) -> Option<Process> {
        self.within(definition, &Files::default(), |inner, path| {
            let (located, process) = inner.check_text(path, &definition.text, Some(&definition.callees))?;
            let is_alike = process.definition.layout == definition.layout;
            inner.attempt(is_alike.then_some(()).ok_or_else(|| located.report(Problem::OtherLayout)))?;
            inner.configure(process)
        })
    }

    /// Lets `deploy` work with the files and settings of a definition. It gets the path of the process.
    fn within(
        &mut self,
        definition: &Definition,
        files: &Files,
        deploy: impl FnOnce(&mut Deployer<'_>, &Path) -> Option<Process>,
    ) -> Option<Process> {
        let configuration = definition.surroundings(files);
        let mut inner =
            Deployer { awaits_classes: self.awaits_classes, ..Deployer::new(&configuration, self.catalogue) };
        let process = deploy(&mut inner, &files.path_of(&definition.file));
        self.diagnostics.append(&mut inner.diagnostics);
        process
    }

    fn place_for(&self, name: &str) -> std::path::PathBuf {
        self.configuration.first_unit().folder.join(format!("(posted as {})", name.replace(['/', '\\'], "_")))
    }

    /// `None` if it has an error.
    fn check_text(
        &mut self,
        path: &Path,
        text: &str,
        callees: Option<&BTreeMap<String, Callee>>,
    ) -> Option<(Located<'a>, Process)> {
        let located = self.attempt(self.configuration.process_from_text(path, text))?;
        let (process, _) = self.check(&located, callees).filter(|(_, is_sound)| *is_sound)?;
        Some((located, process))
    }
}

/// Knows no class, so that a process is compiled and nothing in it is started.
struct NoPipelets;

impl Catalogue for NoPipelets {
    fn manifest(&self, _: &str) -> Option<&pipelet_api::Manifest> {
        None
    }

    fn classes(&self) -> Vec<&str> {
        Vec::new()
    }

    fn instantiate(
        &self,
        class: &str,
        _: &pipelet_api::Map,
    ) -> pipelet_api::Result<pipelet_api::abi::PipeletInstance> {
        Err(pipelet_api::Error::new(format_args!("there is no class `{class}`")))
    }
}

impl Definition {
    /// The process without its pipelets, which is enough to look at its instances.
    pub(crate) fn compile(&self) -> Result<Process, String> {
        let configuration = Configuration::default();
        let mut deployer = Deployer { awaits_classes: true, ..Deployer::new(&configuration, &NoPipelets) };
        let process = deployer.restore(self);
        let error = deployer.diagnostics.iter().find(|found| found.is_error());
        process.ok_or_else(|| error.map(|error| error.problem().to_string()).unwrap_or_default())
    }
}
