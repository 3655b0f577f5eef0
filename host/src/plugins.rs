//! `millrace plugins`.

use std::io::{self, Write};

use pipelet_api::Manifest;
use pipelet_api::manifest::Parameter;
use serde_json::{Value as Json, json};

use crate::bundles::{Described, LoadedBundle, Registry};
use crate::cli::PluginsOptions;
use crate::{HostError, Verdict, messages};

/// A pipelet or a compound handler.
struct Part<'a> {
    kind: &'static str,
    bundle: &'a LoadedBundle,
    manifest: &'a Manifest,
    json: &'a str,
    in_use: bool,
}

pub fn show(options: &PluginsOptions, registry: &Registry) -> Result<Verdict, HostError> {
    registry.warn_of_contested_types(|_| true);
    let out = &mut io::stdout().lock();
    let written = match (&options.class, options.json) {
        (None, false) => list(registry, out),
        (None, true) => writeln!(out, "{:#}", list_as_json(registry)),
        (Some(class), false) => explain(&find(registry, class)?, out),
        (Some(class), true) => writeln!(out, "{:#}", find(registry, class)?.manifest_as_json()),
    };
    match written {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(HostError::Output { name: "stdout".into(), cause })
        }
        _ => Ok(Verdict::AllWell),
    }
}

fn parts<'a>(registry: &'a Registry, bundle: &'a LoadedBundle) -> impl Iterator<Item = Part<'a>> {
    let pipelets = bundle.pipelets.iter().map(move |pipelet| {
        let in_use =
            registry.pipelet(&pipelet.manifest.class).is_some_and(|used| std::ptr::eq(used, pipelet));
        Part::new("pipelet", bundle, pipelet, in_use)
    });
    let handlers = bundle.handlers.iter().map(move |handler| {
        let has_won = registry.handlers_by_type().any(|(_, used)| std::ptr::eq(used, handler));
        let is_at_hand =
            registry.handler(&handler.manifest.class).is_some_and(|used| std::ptr::eq(used, handler));
        Part::new("handler", bundle, handler, has_won || (handler.manifest.on_request && is_at_hand))
    });
    pipelets.chain(handlers)
}

impl<'a> Part<'a> {
    fn new<C>(kind: &'static str, bundle: &'a LoadedBundle, part: &'a Described<C>, in_use: bool) -> Self {
        Self { kind, bundle, manifest: &part.manifest, json: &part.json, in_use }
    }

    fn manifest_as_json(&self) -> Json {
        serde_json::from_str(self.json.trim_start_matches('\u{feff}')).unwrap_or_default()
    }
}

/// By its full name, or by the end of the name if only one class has it.
fn find<'a>(registry: &'a Registry, class: &str) -> Result<Part<'a>, HostError> {
    let all = || registry.bundles.iter().rev().flat_map(|bundle| parts(registry, bundle));
    let is_short_for = |name: &str| {
        let last = name.rsplit('.').next().unwrap_or(name);
        [last, last.trim_end_matches("Pipelet")].iter().any(|short| short.eq_ignore_ascii_case(class))
    };
    let mut shortened: Vec<_> =
        all().filter(|part| part.in_use && is_short_for(&part.manifest.class)).collect();
    let exact = all().find(|part| part.manifest.names().any(|name| name == class));
    exact.or_else(|| shortened.pop().filter(|_| shortened.is_empty())).ok_or_else(|| {
        let advice = messages::class_advice(class, all().map(|part| part.manifest.class.as_str()));
        HostError::UnknownClass { class: class.into(), advice }
    })
}

fn list(registry: &Registry, out: &mut impl Write) -> io::Result<()> {
    for bundle in &registry.bundles {
        writeln!(out, "{bundle}")?;
        for part in parts(registry, bundle) {
            writeln!(
                out,
                "  {}  {}{}",
                part.kind,
                part.manifest.class,
                if part.in_use { "" } else { " (not used)" }
            )?;
            part.manifest
                .mime_types
                .iter()
                .try_for_each(|mime_type| writeln!(out, "             {mime_type}"))?;
        }
        writeln!(out)?;
    }
    writeln!(out, "Bundles load from these folders; a later one wins:")?;
    for folder in &registry.folders {
        writeln!(out, "  {}{}", folder.display(), if folder.is_dir() { "" } else { " (does not exist)" })?;
    }
    Ok(())
}

fn list_as_json(registry: &Registry) -> Json {
    let bundles = registry.bundles.iter().map(|bundle| {
        let of_kind = |kind| -> Vec<Json> {
            let parts = parts(registry, bundle).filter(|part| part.kind == kind);
            parts.map(|part| json!({"class": part.manifest.class, "inUse": part.in_use, "manifest": part.manifest_as_json()})).collect()
        };
        json!({
            "name": bundle.name,
            "version": bundle.version,
            "file": bundle.file.as_ref().map(|file| file.to_string_lossy()),
            "pipelets": of_kind("pipelet"),
            "compoundHandlers": of_kind("handler"),
        })
    });
    let folders: Vec<_> = registry.folders.iter().map(|folder| folder.to_string_lossy()).collect();
    json!({"bundles": bundles.collect::<Vec<_>>(), "folders": folders})
}

fn explain(part: &Part<'_>, out: &mut impl Write) -> io::Result<()> {
    let manifest = part.manifest;
    writeln!(out, "{}\nA {} of {}", manifest.class, part.kind, part.bundle)?;
    for (label, names) in [("Also named", &manifest.aliases), ("Opens", &manifest.mime_types)] {
        if !names.is_empty() {
            writeln!(out, "{label} {}", names.join(", "))?;
        }
    }
    if !manifest.description.is_empty() {
        writeln!(out, "\n{}", manifest.description)?;
    }
    if !manifest.parameters.is_empty() {
        writeln!(out, "\nParameters:")?;
    }
    explain_parameters(&manifest.parameters, "  ", out)
}

fn explain_parameters(parameters: &[Parameter], indent: &str, out: &mut impl Write) -> io::Result<()> {
    for parameter in parameters {
        let choices = parameter.values.join(" | ");
        let kind =
            if choices.is_empty() { parameter.type_name.as_deref().unwrap_or("string") } else { &choices };
        let notes = [
            (parameter.multi, ", list"),
            (parameter.optional, ", optional"),
            (!parameter.is_overridable(), ", fixed at deployment"),
        ];
        let notes: String = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect();
        writeln!(out, "{indent}{} ({kind}{notes})", parameter.name)?;
        if !parameter.description.is_empty() {
            writeln!(out, "{indent}    {}", parameter.description)?;
        }
        explain_parameters(&parameter.entries, &format!("{indent}    "), out)?;
    }
    Ok(())
}
