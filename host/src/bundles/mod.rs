//! Finds bundles, and settles which one provides each class and opens each MIME type.

mod bundle;
mod folders;
mod library;

use std::collections::BTreeMap;
use std::path::PathBuf;

use millrace_engine::Catalogue;
use pipelet_api::abi::{HandlerClass, PipeletClass, PipeletInstance};
use pipelet_api::{Error, Host, Manifest, Map};

pub use bundle::{Described, LoadedBundle};
pub use folders::has_extension;

use crate::{HostError, messages};

/// A part, by the place of its bundle and its place in that.
type Claim = (usize, usize);

/// The parts that claim each name. The last one wins.
type Claims = BTreeMap<String, Vec<Claim>>;

pub struct Registry {
    /// In rising precedence.
    pub folders: Vec<PathBuf>,
    /// In rising precedence, so the built-in ones first.
    pub bundles: Vec<LoadedBundle>,
    classes: Claims,
    mime_types: Claims,
}

impl Registry {
    /// Loads the built-in bundles and those of every plugins folder. One that is broken costs a warning.
    pub fn discover(asked_for: &[PathBuf]) -> Result<Self, HostError> {
        let (folders, libraries) = folders::search(asked_for)?;
        let mut bundles: Vec<_> =
            built_in().into_iter().map(|bundle| LoadedBundle::describe(bundle, None)).collect();
        for file in libraries {
            match library::load(&file) {
                Ok(bundle) => bundles.push(LoadedBundle::describe(bundle, Some(file))),
                Err(refusal) => {
                    messages::warning(format_args!("{} was not loaded: {refusal}", file.display()))
                }
            }
        }
        let classes = claims(&bundles, |bundle| {
            bundle.pipelets.iter().map(|part| part.manifest.names().map(Into::into).collect()).collect()
        });
        let lower_case =
            |manifest: &Manifest| manifest.mime_types.iter().map(|name| name.to_ascii_lowercase()).collect();
        let mime_types = claims(&bundles, |bundle| {
            bundle.handlers.iter().map(|part| lower_case(&part.manifest)).collect()
        });
        warn_of_clashes(&bundles, classes.iter(), "");
        Ok(Self { folders, bundles, classes, mime_types })
    }

    pub fn pipelet(&self, class: &str) -> Option<&Described<PipeletClass>> {
        self.classes.get(class)?.last().map(|&(bundle, part)| &self.bundles[bundle].pipelets[part])
    }

    /// By its class, or by the last part of that.
    pub fn handler(&self, class: &str) -> Option<&Described<HandlerClass>> {
        self.bundles
            .iter()
            .flat_map(|bundle| &bundle.handlers)
            .rfind(|handler| handler.manifest.is_known_as(class))
    }

    /// Each type that is claimed, with the handler that has won it.
    pub fn handlers_by_type(&self) -> impl Iterator<Item = (&str, &Described<HandlerClass>)> {
        self.mime_types.iter().filter_map(|(mime_type, claims)| {
            claims.last().map(|&(bundle, part)| (mime_type.as_str(), &self.bundles[bundle].handlers[part]))
        })
    }

    pub fn warn_of_contested_types(&self, is_open: impl Fn(&str) -> bool) {
        let open = self.mime_types.iter().filter(|(mime_type, _)| is_open(mime_type));
        warn_of_clashes(&self.bundles, open, "; a CompoundHandlerRegistry can settle that");
    }

    /// The pipelets, to be configured with the services of `host`.
    pub fn catalogue<'a>(&'a self, host: &'a Host) -> impl Catalogue {
        Pipelets { registry: self, host }
    }
}

fn built_in() -> Vec<pipelet_api::abi::Bundle> {
    vec![
        #[cfg(feature = "built-in")]
        pipelets_core::bundle(),
        #[cfg(feature = "built-in")]
        pipelets_xml::bundle(),
        #[cfg(feature = "built-in")]
        compound_zip::bundle(),
        #[cfg(feature = "built-in")]
        compound_extra::bundle(),
    ]
}

fn claims(bundles: &[LoadedBundle], names_by_part: impl Fn(&LoadedBundle) -> Vec<Vec<String>>) -> Claims {
    let mut claims = Claims::new();
    for (bundle, parts) in bundles.iter().map(names_by_part).enumerate() {
        for (part, names) in parts.into_iter().enumerate() {
            names.into_iter().for_each(|name| claims.entry(name).or_default().push((bundle, part)));
        }
    }
    claims
}

/// One warning for each pair of bundles.
fn warn_of_clashes<'a>(
    bundles: &[LoadedBundle],
    claims: impl Iterator<Item = (&'a String, &'a Vec<Claim>)>,
    advice: &str,
) {
    let mut clashes = BTreeMap::<_, Vec<&str>>::new();
    for (name, claims) in claims {
        let Some((winner, losers)) = claims.split_last() else { continue };
        for loser in losers.iter().filter(|loser| *loser != winner) {
            clashes.entry((winner.0, loser.0)).or_default().push(name);
        }
    }
    for ((winner, loser), names) in clashes {
        let (winner, loser, names) = (&bundles[winner], &bundles[loser], names.join(", "));
        messages::warning(format_args!("{winner} wins over {loser} for {names}{advice}"));
    }
}

struct Pipelets<'a> {
    registry: &'a Registry,
    host: &'a Host,
}

impl Catalogue for Pipelets<'_> {
    fn manifest(&self, class: &str) -> Option<&Manifest> {
        self.registry.pipelet(class).map(|pipelet| &pipelet.manifest)
    }

    fn classes(&self) -> Vec<&str> {
        self.registry
            .classes
            .keys()
            .filter_map(|name| self.manifest(name))
            .map(|manifest| manifest.class.as_str())
            .collect()
    }

    fn instantiate(&self, class: &str, configuration: &Map) -> pipelet_api::Result<PipeletInstance> {
        let pipelet =
            self.registry.pipelet(class).ok_or_else(|| Error::new("no bundle provides the class"))?;
        pipelet.class.instantiate(configuration, &pipelet.json, self.host)
    }
}
