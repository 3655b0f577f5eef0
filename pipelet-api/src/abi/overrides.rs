//! Applies a record's `_parameters` to a pipelet's settings, once for all pipelets.

use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;

use crate::{Manifest, Map, Record, Result, Text, Value, settings};

/// Reading settings may compile a regular expression, so the latest variants are kept.
const REMEMBERED: usize = 32;

pub(super) struct Overridable<S> {
    configuration: Map,
    manifest: Manifest,
    configured: S,
    variants: Mutex<Vec<(Map, Arc<S>)>>,
}

impl<S: DeserializeOwned> Overridable<S> {
    pub(super) fn new(configuration: &Map, manifest: Manifest) -> Result<Self> {
        let configured = settings::read(configuration)?;
        Ok(Self { configuration: configuration.clone(), manifest, configured, variants: Mutex::default() })
    }

    #[inline]
    pub(super) fn configured(&self) -> &S {
        &self.configured
    }

    /// Whether two records get the same settings.
    pub(super) fn agree(&self, left: &Record, right: &Record) -> bool {
        self.overrides(left).eq(self.overrides(right))
    }

    /// `None` if the record overrides nothing.
    pub(super) fn overridden_by(&self, record: &Record) -> Result<Option<Arc<S>>> {
        let overrides: Map = self.overrides(record).map(|(name, value)| (name, value.clone())).collect();
        if overrides.is_empty() {
            return Ok(None);
        }
        let variants = || self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = variants().iter().find(|(known, _)| *known == overrides) {
            return Ok(Some(Arc::clone(known)));
        }
        let mut configuration = self.configuration.clone();
        configuration.extend(overrides.clone());
        let variant =
            settings::read(&configuration).map_err(|error| error.context("with the record's _parameters"));
        let variant = Arc::new(variant?);
        let mut variants = variants();
        variants.truncate(REMEMBERED - 1);
        variants.insert(0, (overrides, Arc::clone(&variant)));
        Ok(Some(variant))
    }

    fn overrides<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = (&'a Text, &'a Value)> {
        let parameters = record.get(Record::PARAMETERS).and_then(Value::as_map);
        parameters.into_iter().flat_map(Map::iter).filter(|(name, value)| {
            let parameter = self.manifest.parameter(name);
            !value.items().is_empty() && parameter.is_some_and(|parameter| parameter.is_overridable())
        })
    }
}
