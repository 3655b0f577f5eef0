//! A bundle's parts, each with its manifest.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};

use pipelet_api::abi::{Bundle, HandlerClass, PipeletClass};
use pipelet_api::{Error, Manifest};

use super::folders::{entries, has_extension};
use crate::messages;

pub(super) const MANIFEST_FOLDER: &str = "SMILA-INF";

pub struct LoadedBundle {
    pub name: &'static str,
    pub version: &'static str,
    /// `None` if it is built in.
    pub file: Option<PathBuf>,
    pub pipelets: Vec<Described<PipeletClass>>,
    pub handlers: Vec<Described<HandlerClass>>,
}

pub struct Described<C> {
    pub class: C,
    pub manifest: Manifest,
    /// The manifest as it was written.
    pub json: Cow<'static, str>,
}

impl LoadedBundle {
    /// A manifest in a `SMILA-INF` folder beside the file takes the place of the embedded one of its class.
    pub(super) fn describe(bundle: Bundle, file: Option<PathBuf>) -> Self {
        let beside = file.as_deref().and_then(Path::parent).map(manifests_in).unwrap_or_default();
        let (name, version) = (bundle.name().as_str(), bundle.version().as_str());
        let mut loaded = Self { name, version, file, pipelets: Vec::new(), handlers: Vec::new() };
        loaded.pipelets = loaded.parts(bundle.pipelets().as_slice(), PipeletClass::manifest, &beside);
        loaded.handlers =
            loaded.parts(bundle.compound_handlers().as_slice(), HandlerClass::manifest, &beside);
        let is_idle = |manifest: &Manifest| manifest.mime_types.is_empty() && !manifest.on_request;
        for idle in loaded.handlers.iter().filter(|handler| is_idle(&handler.manifest)) {
            messages::warning(format_args!(
                "{} opens nothing; list `mimeTypes` in its manifest",
                idle.manifest.class
            ));
        }
        loaded
    }

    fn parts<C: Copy>(
        &self,
        classes: &[C],
        embedded: fn(&C) -> &'static str,
        beside: &[(Manifest, String)],
    ) -> Vec<Described<C>> {
        let describe = |&class| {
            let left_out = |error| {
                messages::warning(format_args!(
                    "a part of {self} is left out: {error}, in {}",
                    start_of(embedded(&class))
                ))
            };
            let manifest: Manifest = embedded(&class).parse().map_err(left_out).ok()?;
            Some(match beside.iter().find(|(other, _)| other.class == manifest.class) {
                Some((manifest, json)) => {
                    Described { class, manifest: manifest.clone(), json: json.clone().into() }
                }
                None => Described { class, manifest, json: embedded(&class).into() },
            })
        };
        let mut parts: Vec<_> = classes.iter().filter_map(describe).collect();
        parts.sort_by(|left, right| left.manifest.class.cmp(&right.manifest.class));
        parts
    }
}

/// Enough of a manifest to tell which it is, since its file's name is not built in.
fn start_of(manifest: &str) -> String {
    manifest.split_whitespace().flat_map(str::chars).take(80).chain(['…']).collect()
}

fn manifests_in(folder: &Path) -> Vec<(Manifest, String)> {
    let read = |file: &Path| -> Result<_, Error> {
        let json = encoding_rs::UTF_8.decode(&std::fs::read(file)?).0.into_owned();
        Ok((json.parse()?, json))
    };
    let files = entries(&folder.join(MANIFEST_FOLDER)).unwrap_or_default();
    let manifests = files.iter().filter(|file| has_extension(file, &["json"])).filter_map(|file| {
        read(file)
            .map_err(|error| messages::warning(format_args!("{} is not used: {error}", file.display())))
            .ok()
    });
    manifests.collect()
}

impl fmt::Display for LoadedBundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(f, "{} {} ({})", self.name, self.version, file.display()),
            None => write!(f, "{} {} (built in)", self.name, self.version),
        }
    }
}
