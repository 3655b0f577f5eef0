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

pub struct Registry {
    /// In rising precedence.
    pub folders: Vec<PathBuf>,
    /// In rising precedence, so the built-in ones first.
    pub bundles: Vec<LoadedBundle>,
    classes: BTreeMap<String, Claim>,
    mime_types: BTreeMap<String, Claim>,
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
        let classes = settle(&bundles, |bundle| {
            bundle.pipelets.iter().map(|part| part.manifest.names().map(Into::into).collect()).collect()
        });
        let lower_case =
            |manifest: &Manifest| manifest.mime_types.iter().map(|name| name.to_ascii_lowercase()).collect();
        let mime_types = settle(&bundles, |bundle| {
            bundle.handlers.iter().map(|part| lower_case(&part.manifest)).collect()
        });
        Ok(Self { folders, bundles, classes, mime_types })
    }

    pub fn pipelet(&self, class: &str) -> Option<&Described<PipeletClass>> {
        self.classes.get(class).map(|&(bundle, part)| &self.bundles[bundle].pipelets[part])
    }

    /// Each handler that has won a type, with the types that it has won.
    pub fn handlers_in_use(&self) -> impl Iterator<Item = (&Described<HandlerClass>, Vec<&str>)> {
        let mut won = BTreeMap::<Claim, Vec<&str>>::new();
        self.mime_types.iter().for_each(|(mime_type, claim)| won.entry(*claim).or_default().push(mime_type));
        won.into_iter().map(|((bundle, part), mime_types)| (&self.bundles[bundle].handlers[part], mime_types))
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
        compound_zip::bundle(),
        #[cfg(feature = "built-in")]
        compound_extra::bundle(),
    ]
}

/// Gives each name to its last claimant, with one warning for each pair of bundles that clash.
fn settle(
    bundles: &[LoadedBundle],
    names_by_part: impl Fn(&LoadedBundle) -> Vec<Vec<String>>,
) -> BTreeMap<String, Claim> {
    let mut claims = BTreeMap::<String, Vec<Claim>>::new();
    for (bundle, parts) in bundles.iter().map(names_by_part).enumerate() {
        for (part, names) in parts.into_iter().enumerate() {
            names.into_iter().for_each(|name| claims.entry(name).or_default().push((bundle, part)));
        }
    }
    let mut clashes = BTreeMap::<_, Vec<&str>>::new();
    let mut winners = BTreeMap::new();
    for (name, claims) in &claims {
        let Some((winner, losers)) = claims.split_last() else { continue };
        for loser in losers.iter().filter(|loser| *loser != winner) {
            clashes.entry((winner.0, loser.0)).or_default().push(name);
        }
        winners.insert(name.clone(), *winner);
    }
    for ((winner, loser), names) in clashes {
        messages::warning(format_args!(
            "{} wins over {} for {}",
            bundles[winner],
            bundles[loser],
            names.join(", ")
        ));
    }
    winners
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
