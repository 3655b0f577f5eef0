//! All that a process was deployed from. It is stored, so that instances finish on what they began with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::descriptor::{Descriptor, Terms};
use super::settings::Settings;
use super::{Callee, Configuration, Unit};
use crate::files::{Files, Snapshot};

#[derive(Clone, Serialize, Deserialize)]
pub struct Definition {
    pub(super) name: String,
    /// The name of the process's own file, and its text.
    pub(super) file: String,
    pub(super) text: String,
    pub(super) imports: Snapshot,
    pub(super) settings: Settings,
    pub(super) terms: Terms,
    /// The process that each partner link was found to lead to.
    pub(super) callees: BTreeMap<String, Callee>,
    /// How it was compiled. A release that compiles it otherwise would misread its instances.
    pub(super) layout: Vec<u8>,
}

impl Definition {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// That of the process's own file.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// A configuration in which the process finds what it found before. `files` has any that it lacks.
    pub(super) fn surroundings(&self, files: &Files) -> Configuration {
        let descriptor = Descriptor::of(&self.name, self.terms.clone());
        let unit = Unit { settings: self.settings.clone(), descriptor, ..Unit::default() };
        Configuration {
            bare: unit,
            imports: self.imports.clone(),
            files: files.clone(),
            ..Configuration::default()
        }
    }
}
