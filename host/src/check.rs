//! `millrace check`: all that is wrong with processes, without running any.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use millrace_engine::{Configuration, Deployer, Diagnostic};
use millrace_ingest::CompoundConfiguration;
use serde_json::json;

use crate::bundles::Registry;
use crate::cli::CheckOptions;
use crate::compounds::Compounds;
use crate::services::{Environment, Setup};
use crate::settings::Settings;
use crate::{HostError, Verdict, messages};

#[derive(Default)]
struct Findings {
    as_json: bool,
    /// Processes that import one file each find its mistakes.
    shown: HashSet<String>,
    processes: usize,
    errors: usize,
    warnings: usize,
}

pub fn check(options: &CheckOptions, registry: &Registry) -> Result<Verdict, HostError> {
    let environment = Environment::new(registry, Setup::default())?;
    let catalogue = registry.catalogue(&environment.host);
    let mut findings = Findings { as_json: options.json, ..Findings::default() };
    for path in options.paths.iter().chain(&options.config) {
        path.metadata().map_err(|cause| HostError::Unreadable { path: path.clone(), cause })?;
    }
    for path in &options.paths {
        let folder = if path.is_dir() { Some(path) } else { options.config.as_ref() };
        let compound_file = Some(path.clone()).filter(|path| CompoundConfiguration::is_in(path));
        let settings = Settings::in_folder(folder.map(AsRef::as_ref)).map(drop);
        for error in
            [settings, check_compounds(folder.map(AsRef::as_ref), compound_file.as_slice(), registry)]
                .into_iter()
                .filter_map(Result::err)
        {
            messages::lines(format_args!("error: {error}\n"));
            findings.errors += 1;
        }
        if compound_file.is_some() {
            continue;
        }
        let configuration = match folder
            .map_or_else(|| Configuration::around_file(path), |folder| Configuration::in_folder(folder))
        {
            Ok(configuration) => configuration,
            Err(diagnostic) => {
                findings.show(&diagnostic);
                continue;
            }
        };
        let mut deployer = Deployer::new(&configuration, &catalogue);
        findings.processes += if path.is_dir() { deployer.check_all() } else { deployer.check_file(path) };
        configuration
            .diagnostics()
            .iter()
            .chain(&deployer.diagnostics)
            .for_each(|diagnostic| findings.show(diagnostic));
    }
    let Findings { processes, errors, warnings, .. } = findings;
    messages::line(format_args!(
        "{} checked: {}, {}",
        messages::counted(processes, "process", "processes"),
        messages::counted(errors, "error", "errors"),
        messages::counted(warnings, "warning", "warnings"),
    ));
    Ok(if errors == 0 { Verdict::AllWell } else { Verdict::SomethingFailed })
}

fn check_compounds(folder: Option<&Path>, files: &[PathBuf], registry: &Registry) -> Result<(), HostError> {
    let compounds = Compounds::read(folder, files)?;
    if !compounds.is_empty() {
        Environment::new(registry, Setup { compounds, ..Setup::default() })?;
    }
    Ok(())
}

impl Findings {
    fn show(&mut self, diagnostic: &Diagnostic) {
        if !self.shown.insert(diagnostic.to_string()) {
            return;
        }
        *if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings } += 1;
        if self.as_json {
            // A closed pipe ends quietly.
            let _ = writeln!(io::stdout(), "{}", to_json(diagnostic));
        } else {
            messages::diagnostic(diagnostic);
        }
    }
}

pub fn to_json(diagnostic: &Diagnostic) -> serde_json::Value {
    let position = diagnostic.position();
    json!({
        "severity": diagnostic.severity().to_string(),
        "rule": diagnostic.problem().rule(),
        "message": diagnostic.problem().to_string(),
        "fix": diagnostic.fix(),
        "file": diagnostic.file().to_string_lossy(),
        "line": position.map(|position| position.line),
        "column": position.map(|position| position.column),
        "source": position.map(|position| &position.excerpt),
    })
}
