//! Configures the compound handlers of each index job, from the bundles and the compound configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use millrace_ingest::{
    CompoundConfiguration, Handler, Handlers, JobConfiguration, Jobs, Mistake, Pin, Usage,
};
use pipelet_api::abi::{HandlerClass, HandlerInstance};
use pipelet_api::{Error, Host, Map};

use crate::bundles::{Described, Registry};
use crate::{HostError, messages};

/// The compound configuration of a command.
#[derive(Default)]
pub struct Compounds {
    configuration: CompoundConfiguration,
    given_jobs: Vec<String>,
    /// The job of whatever has no job of its own.
    main_job: Option<String>,
}

/// Handlers with the same class and settings are one instance.
#[derive(Default)]
pub struct Instances(Vec<(String, Map, Arc<HandlerInstance>)>);

struct Choice<'a> {
    handler: &'a Described<HandlerClass>,
    is_expanding: bool,
}

impl Compounds {
    /// The files lie on top of what the folder has.
    pub fn read(folder: Option<&Path>, files: &[PathBuf]) -> Result<Self, HostError> {
        let found = folder.filter(|folder| folder.is_dir()).map(CompoundConfiguration::in_folder);
        let mut configuration = found.transpose()?.unwrap_or_default();
        let mut given = CompoundConfiguration::default();
        for file in files {
            given.extend(CompoundConfiguration::in_file(file)?);
        }
        let given_jobs = given.jobs().into_iter().map(Into::into).collect();
        configuration.extend(given);
        Ok(Self { configuration, given_jobs, main_job: None })
    }

    pub fn is_empty(&self) -> bool {
        self.configuration.is_empty()
    }

    /// A run without a source is of the job that the files name, if they name only one.
    pub fn for_source(mut self, source: Option<&str>) -> Self {
        self.main_job = match (source, &self.given_jobs[..]) {
            (None, [job]) => Some(job.clone()),
            _ => source.map(Into::into),
        };
        if !self.given_jobs.is_empty()
            && !self.main_job.as_ref().is_some_and(|job| self.given_jobs.contains(job))
        {
            messages::warning(format_args!(
                "what --compounds says of an IndexJob applies only to that source; give --source {}",
                self.given_jobs.join(" or ")
            ));
        }
        self
    }

    /// Makes the working directory, if there is one, that of all temporary files.
    pub fn enter_working_directory(&self) -> Result<Option<PathBuf>, HostError> {
        let job = self.configuration.for_job(self.main_job.as_deref());
        let Some(folder) = job.working_directory() else { return Ok(None) };
        let made = std::fs::create_dir_all(folder).and_then(|()| std::path::absolute(folder));
        let folder = made.map_err(|cause| HostError::Output { name: folder.display().to_string(), cause })?;
        // It fails only the second time.
        let _ = tempfile::env::override_temp_dir(&folder);
        Ok(Some(folder))
    }

    /// `defaults` go to each handler whose manifest lists them.
    pub fn start(
        &self,
        registry: &Registry,
        host: &Host,
        defaults: &Map,
    ) -> Result<(Jobs, Instances), HostError> {
        let choices = self.choose(registry)?;
        self.configuration.check(&Vec::from_iter(choices.iter().map(usage)))?;
        let mut instances = Instances::default();
        let mut start = |job| instances.start_job(&self.configuration.for_job(job), &choices, host, defaults);
        let named = self.configuration.jobs().into_iter().map(|job| Ok((job.into(), start(Some(job))?)));
        let named = named.collect::<Result<_, HostError>>()?;
        Ok((Jobs { named, other: start(self.main_job.as_deref())? }, instances))
    }

    /// The handler of each type, with a warning wherever that is in doubt.
    fn choose<'a>(&'a self, registry: &'a Registry) -> Result<BTreeMap<&'a str, Choice<'a>>, HostError> {
        let claimed =
            registry.handlers_by_type().map(|(name, handler)| (name, Choice { handler, is_expanding: true }));
        let (mut choices, mut pinned) = (BTreeMap::from_iter(claimed), BTreeMap::<&str, &Pin>::new());
        for pin in self.configuration.pins() {
            let handler = match &pin.class {
                Some(class) => {
                    Some(registry.handler(class).ok_or_else(|| unknown_class(pin, class, registry))?)
                }
                None => choices.get(pin.mime_type.as_str()).map(|choice| choice.handler),
            };
            let handler =
                handler.ok_or_else(|| pin.origin.error(Mistake::NoHandler(pin.mime_type.clone())))?;
            let earlier = choices.insert(&pin.mime_type, Choice { handler, is_expanding: pin.is_expanded });
            if pin.class.is_some()
                && let Some(other) = pinned.insert(&pin.mime_type, pin)
                && earlier.is_some_and(|earlier| !std::ptr::eq(earlier.handler, handler))
            {
                messages::warning(format_args!(
                    "{} wins over {} for {}",
                    pin.origin, other.origin, pin.mime_type
                ));
            }
        }
        registry.warn_of_contested_types(|mime_type| !pinned.contains_key(mime_type));
        Ok(choices)
    }
}

fn usage<'a>((mime_type, choice): (&'a &str, &'a Choice<'_>)) -> Usage<'a> {
    Usage { manifest: &choice.handler.manifest, mime_type }
}

fn unknown_class(pin: &Pin, class: &str, registry: &Registry) -> millrace_ingest::ConfigurationError {
    let classes =
        registry.bundles.iter().flat_map(|bundle| &bundle.handlers).map(|it| it.manifest.class.as_str());
    let advice = messages::class_advice(class, classes);
    pin.origin.error(Mistake::UnknownClass { class: class.into(), advice })
}

impl Instances {
    fn start_job(
        &mut self,
        job: &JobConfiguration<'_>,
        choices: &BTreeMap<&str, Choice<'_>>,
        host: &Host,
        defaults: &Map,
    ) -> Result<Arc<Handlers>, HostError> {
        let mut handlers = Handlers::new(job.inheritance(), job.content());
        for (usage, choice) in choices.iter().map(usage).zip(choices.values()) {
            let (manifest, own) = (usage.manifest, job.settings(usage));
            let listed = defaults.iter().filter(|(name, _)| manifest.parameter(name).is_some());
            let settings = listed.chain(own.iter()).map(|(name, value)| (name, value.clone())).collect();
            let is_secret = |name: &str| {
                manifest.parameter(name).is_some_and(|it| it.sensitive.as_deref() == Some("secret"))
            };
            let public = Vec::from_iter(own.iter().filter(|(name, _)| !is_secret(name)));
            let handler = Handler {
                instance: self.instance(choice.handler, settings, host)?,
                is_document: manifest.is_document,
                is_expanding: choice.is_expanding,
                rules: job.rules(usage),
                description: format!("{} {public:?}", manifest.class),
            };
            handlers.insert(usage.mime_type, handler);
        }
        Ok(handlers.into())
    }

    fn instance(
        &mut self,
        handler: &Described<HandlerClass>,
        settings: Map,
        host: &Host,
    ) -> Result<Arc<HandlerInstance>, HostError> {
        let class = handler.manifest.class.clone();
        if let Some((.., instance)) = self.0.iter().find(|known| known.0 == class && known.1 == settings) {
            return Ok(Arc::clone(instance));
        }
        let instance = match handler.class.instantiate(&settings, host) {
            Ok(instance) => Arc::new(instance),
            Err(cause) => return Err(HostError::Handler { class, cause }),
        };
        self.0.push((class, settings, Arc::clone(&instance)));
        Ok(instance)
    }

    /// Flushes and closes every handler, even if some fail.
    pub fn close(&self) -> Vec<Error> {
        let outcomes = self.0.iter().flat_map(|(class, _, instance)| {
            [instance.flush(), instance.close()].map(|outcome| outcome.map_err(|error| error.context(class)))
        });
        outcomes.filter_map(Result::err).collect()
    }
}
