//! The `SMILA-INF/*.json` file that describes a pipelet or a compound handler.
//!
//! ```json
//! { "class": "com.example.Stamp", "description": "Stamps each record.", "perRecord": true,
//!   "parameters": [ { "name": "target" }, { "name": "limit", "type": "long", "optional": true } ] }
//! ```

use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// Only `class` is required, and unknown keys are allowed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Manifest {
    /// The name by which pipelines ask for it.
    pub class: String,
    /// Other names for the same class.
    #[serde(default)]
    pub aliases: Vec<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// What becomes of a record does not depend on the others in its call, so calls may be batched.
    #[serde(default)]
    pub per_record: bool,
    /// It may discard or emit records, so a call whose result no variable takes draws a warning.
    #[serde(default)]
    pub splits_or_drops: bool,
    /// The types that a compound handler opens.
    #[serde(default)]
    pub mime_types: Vec<String>,
    /// The handler claims no type on purpose, and waits for a configuration to give it one.
    #[serde(default)]
    pub on_request: bool,
    /// What the handler opens has content of its own, like a mail, and is a record beside its members.
    #[serde(default)]
    pub is_document: bool,
    #[serde(default, deserialize_with = "readable_parameters")]
    pub parameters: Vec<Parameter>,
}

/// One parameter. A faulty description never keeps a bundle from loading.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Parameter {
    /// A part in angle brackets is a wildcard: `meta:<name>` covers `meta:author`.
    pub name: String,
    /// `string` (the default), `long`, `double`, `boolean`, `date`, `datetime`, `map` or `any`.
    #[serde(default, rename = "type", deserialize_with = "or_default")]
    pub type_name: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub description: String,
    /// It takes a list.
    #[serde(default, deserialize_with = "or_default")]
    pub multi: bool,
    #[serde(default, deserialize_with = "or_default")]
    pub optional: bool,
    /// The allowed values, if they are few.
    #[serde(default, deserialize_with = "or_default")]
    pub values: Vec<String>,
    /// The keys of a `map`.
    #[serde(default, deserialize_with = "readable_parameters")]
    pub entries: Vec<Parameter>,
    /// It names a `program`, `path`, `url` or `secret`, so no record may override it.
    #[serde(default)]
    pub sensitive: Option<String>,
    /// It is read once, at deployment, so no record may override it.
    #[serde(default)]
    pub init: bool,
}

/// A manifest that is no JSON object with a `class`.
#[derive(Debug, thiserror::Error)]
#[error("the manifest cannot be read: {0}")]
pub struct ManifestError(serde_json::Error);

impl FromStr for Manifest {
    type Err = ManifestError;

    fn from_str(json: &str) -> Result<Self, ManifestError> {
        serde_json::from_str(json.trim_start_matches('\u{feff}')).map_err(ManifestError)
    }
}

impl Manifest {
    /// The class and its aliases.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.class).chain(&self.aliases).map(String::as_str)
    }

    /// Whether `name` is the class or an alias, or the last part of one.
    pub fn is_known_as(&self, name: &str) -> bool {
        self.names().any(|known| known == name || known.rsplit('.').next() == Some(name))
    }

    /// The description that covers `name`. An exact one beats a wildcard.
    pub fn parameter(&self, name: &str) -> Option<&Parameter> {
        Parameter::covering(&self.parameters, name)
    }
}

impl Parameter {
    /// Like [`Manifest::parameter`], among any descriptions, such as the entries of a map.
    pub fn covering<'a>(descriptions: &'a [Self], name: &str) -> Option<&'a Self> {
        let exact = descriptions.iter().find(|parameter| parameter.name == name);
        exact.or_else(|| descriptions.iter().find(|parameter| parameter.covers_by_wildcard(name)))
    }

    /// Whether a record's `_parameters` may set it.
    pub fn is_overridable(&self) -> bool {
        !self.init && self.sensitive.is_none() && self.entries.iter().all(Self::is_overridable)
    }

    fn covers_by_wildcard(&self, name: &str) -> bool {
        let Some(((start, _), (_, end))) = self.name.split_once('<').zip(self.name.rsplit_once('>')) else {
            return false;
        };
        name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end))
    }
}

fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Default + serde::de::DeserializeOwned,
{
    Json::deserialize(deserializer).map(|json| T::deserialize(json).unwrap_or_default())
}

/// A description that cannot be read may have meant to protect its parameter, so it does.
fn readable_parameters<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Parameter>, D::Error> {
    let protected =
        |json: &Json| Parameter::deserialize(serde_json::json!({"name": json["name"], "init": true}));
    let descriptions: Vec<Json> = or_default(deserializer)?;
    Ok(descriptions
        .iter()
        .filter_map(|json| Parameter::deserialize(json).or_else(|_| protected(json)).ok())
        .collect())
}
