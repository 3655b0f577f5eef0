//! The compound configuration: which handler opens a type, with which settings, and what its members become.

mod element;
mod error;
mod files;
mod gathering;
mod inheritance;
mod read;
mod rules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pipelet_api::{Manifest, Map, Text};

pub use error::{ConfigurationError, Mistake, Origin};
pub(crate) use gathering::{Fact, Gathered, Mismatch};
pub use inheritance::Inheritance;
pub use rules::MemberRules;

use inheritance::Inherited;
use rules::MemberFilter;

/// The attachment with a document's bytes, unless the configuration names another.
pub const CONTENT: &str = "Content";

/// All that the files say. The default says nothing.
#[derive(Default)]
pub struct CompoundConfiguration {
    pins: Vec<Pin>,
    sections: Vec<Section>,
}

/// An entry of the `CompoundHandlerRegistry`.
pub struct Pin {
    /// In lower case.
    pub mime_type: String,
    /// Without one, the type stays with the handler that claims it.
    pub class: Option<String>,
    /// If not, a file of the type stays whole, and only a splitter that names the type opens it.
    pub is_expanded: bool,
    pub origin: Origin,
}

/// One `CompoundConfiguration`. Its first three fields narrow down where it applies.
#[derive(Default)]
struct Section {
    job: Option<String>,
    handler: Option<String>,
    mime_type: Option<String>,
    gathered: Vec<Gathered>,
    inherited: Vec<Inherited>,
    filter: Option<MemberFilter>,
    content: Option<Text>,
    working_directory: Option<PathBuf>,
    parameters: Vec<Parameter>,
    origin: Origin,
}

struct Parameter {
    name: Text,
    value: Text,
    origin: Origin,
}

/// A handler in its use for one type.
#[derive(Clone, Copy)]
pub struct Usage<'a> {
    pub manifest: &'a Manifest,
    pub mime_type: &'a str,
}

/// The part of a configuration that applies to one index job.
pub struct JobConfiguration<'a> {
    /// From the general to the particular.
    sections: Vec<&'a Section>,
}

impl CompoundConfiguration {
    /// In rising precedence.
    pub fn pins(&self) -> &[Pin] {
        &self.pins
    }

    pub fn is_empty(&self) -> bool {
        self.pins.is_empty() && self.sections.is_empty()
    }

    pub fn jobs(&self) -> BTreeSet<&str> {
        self.sections.iter().filter_map(|section| section.job.as_deref()).collect()
    }

    /// `None` is any job that the configuration does not name.
    pub fn for_job(&self, job: Option<&str>) -> JobConfiguration<'_> {
        let applies = |section: &&Section| section.job.is_none() || section.job.as_deref() == job;
        let mut sections: Vec<_> = self.sections.iter().filter(applies).collect();
        sections.sort_by_key(|it| (it.job.is_some(), it.mime_type.is_some(), it.handler.is_some()));
        JobConfiguration { sections }
    }

    /// Puts `other` on top.
    pub fn extend(&mut self, other: Self) {
        self.pins.extend(other.pins);
        self.sections.extend(other.sections);
    }

    /// Refuses whatever would apply to none of the handlers.
    pub fn check(&self, usages: &[Usage<'_>]) -> Result<(), ConfigurationError> {
        for section in &self.sections {
            let reached: Vec<_> = usages.iter().filter(|usage| section.applies_to(**usage)).collect();
            if let Some(name) = section.handler.as_ref().or(section.mime_type.as_ref())
                && reached.is_empty()
            {
                return Err(section.origin.error(Mistake::NoHandler(name.clone())));
            }
            for (index, Parameter { name, origin, .. }) in section.parameters.iter().enumerate() {
                let is_single =
                    reached.iter().filter_map(|usage| usage.manifest.parameter(name)).any(|it| !it.multi);
                if is_single && section.parameters[..index].iter().any(|earlier| earlier.name == *name) {
                    return Err(origin.error(Mistake::RepeatedParameter(name.to_string())));
                }
            }
            let is_known = |name: &str| reached.iter().any(|usage| usage.manifest.parameter(name).is_some());
            if let Some(unknown) = section.parameters.iter().find(|parameter| !is_known(&parameter.name)) {
                let parameters = reached.iter().flat_map(|usage| &usage.manifest.parameters);
                let known = BTreeSet::from_iter(parameters.map(|parameter| parameter.name.as_str()));
                let known = if known.is_empty() { "none".into() } else { Vec::from_iter(known).join(", ") };
                return Err(unknown.origin.error(Mistake::UnknownParameter(unknown.name.to_string(), known)));
            }
        }
        Ok(())
    }
}

impl Section {
    fn applies_to(&self, usage: Usage<'_>) -> bool {
        self.handler.as_ref().is_none_or(|name| usage.manifest.is_known_as(name))
            && self.mime_type.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(usage.mime_type))
    }

    fn is_for_all_handlers(&self) -> bool {
        self.handler.is_none() && self.mime_type.is_none()
    }
}

impl JobConfiguration<'_> {
    fn sections_for(&self, usage: Usage<'_>) -> impl Iterator<Item = &Section> {
        self.sections.iter().copied().filter(move |section| section.applies_to(usage))
    }

    /// Those that the handler's manifest lists.
    pub fn settings(&self, usage: Usage<'_>) -> Map {
        let mut settings = Map::new();
        for section in self.sections_for(usage) {
            let mut own = Map::new();
            for Parameter { name, value, .. } in &section.parameters {
                if own.contains(name) { own.add(name, value) } else { own.set(name, value) }
            }
            if let Some(folder) = &section.working_directory {
                own.set("workingDirectory", folder.to_string_lossy());
            }
            settings.extend(own.into_iter().filter(|(name, _)| usage.manifest.parameter(name).is_some()));
        }
        settings
    }

    pub fn rules(&self, usage: Usage<'_>) -> MemberRules {
        let mut rules = MemberRules::default();
        for section in self.sections_for(usage) {
            rules.gathered.retain(|old| section.gathered.iter().all(|new| new.name != old.name));
            rules.gathered.extend(section.gathered.iter().cloned());
            rules.filter = section.filter.clone().unwrap_or(rules.filter);
            rules.content = section.content.clone().unwrap_or(rules.content);
        }
        rules
    }

    /// It is the same for all handlers, so that no archive in between can cut a member off from its rights.
    pub fn inheritance(&self) -> Inheritance {
        self.sections.iter().flat_map(|section| section.inherited.iter().cloned()).collect()
    }

    /// Where a record that was not crawled has its bytes.
    pub fn content(&self) -> Text {
        self.general().find_map(|section| section.content.clone()).unwrap_or_else(|| CONTENT.into())
    }

    pub fn working_directory(&self) -> Option<&Path> {
        self.general().find_map(|section| section.working_directory.as_deref())
    }

    /// The one that wins comes first.
    fn general(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().rev().copied().filter(|section| section.is_for_all_handlers())
    }
}
