//! `millrace.toml`: the token, what pipelines may touch under `serve`, and limits.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use encoding_rs::UTF_8;
use millrace_ingest::CompoundLimits;
use pipelet_api::DEFAULT_NESTING_LIMIT;
pub use pipelet_api::TOKEN_VARIABLE;
use serde::{Deserialize, Deserializer, de};

use crate::HostError;

const FILE_NAME: &str = "millrace.toml";
/// That of a request, a partner's answer or one record.
pub const DEFAULT_MESSAGE_SIZE: &str = "64MiB";
/// Values are walked by recursion, and this many levels are safe on a thread's stack.
pub const DEEPEST_NESTING: usize = 1024;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    #[serde(deserialize_with = "secret")]
    pub token: Option<String>,
    pub allow: Allowed,
    pub limits: Limits,
}

/// Relative paths start at the configuration folder.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    pub programs: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(deserialize_with = "size")]
    pub message_size: usize,
    /// That of all the requests that are being read or answered.
    #[serde(deserialize_with = "size")]
    pub memory_for_requests: usize,
    #[serde(deserialize_with = "nesting")]
    pub nesting: usize,
    pub archive_depth: usize,
    pub expansion: u64,
    pub split_members: usize,
    /// For each process.
    pub running_calls: NonZeroUsize,
    pub partner_calls: NonZeroUsize,
    pub waiting_calls: usize,
    pub connections: NonZeroUsize,
    /// Those of in-memory processes.
    pub instances: usize,
    #[serde(deserialize_with = "instance_size")]
    pub instance_size: usize,
    /// The entries that are kept for each instance.
    pub history: usize,
    #[serde(deserialize_with = "seconds")]
    pub idempotency_window: Duration,
    #[serde(deserialize_with = "seconds")]
    pub client_timeout: Duration,
    #[serde(deserialize_with = "seconds")]
    pub shutdown_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let count = |count| NonZeroUsize::new(count).unwrap_or(NonZeroUsize::MIN);
        let CompoundLimits { depth, ratio, split_members, .. } = CompoundLimits::default();
        Self {
            message_size: parse_size(DEFAULT_MESSAGE_SIZE).unwrap_or_default(),
            memory_for_requests: 1 << 30,
            nesting: DEFAULT_NESTING_LIMIT,
            archive_depth: depth,
            expansion: ratio,
            split_members,
            running_calls: count(64),
            partner_calls: count(256),
            waiting_calls: 1024,
            connections: count(10_000),
            instances: 1_000_000,
            instance_size: 256 << 20,
            history: 10_000,
            idempotency_window: Duration::from_secs(30 * 24 * 3600),
            client_timeout: Duration::from_secs(30),
            shutdown_timeout: Duration::from_secs(30),
        }
    }
}

impl Settings {
    /// The defaults, if there is no folder or no file in it.
    pub fn in_folder(folder: Option<&Path>) -> Result<Self, HostError> {
        let mut settings = match folder.filter(|folder| folder.join(FILE_NAME).exists()) {
            Some(folder) => Self::read(folder)?,
            None => Self::default(),
        };
        settings.token =
            std::env::var(TOKEN_VARIABLE).ok().or(settings.token).filter(|token| !token.is_empty());
        Ok(settings)
    }

    fn read(folder: &Path) -> Result<Self, HostError> {
        let path = folder.join(FILE_NAME);
        let bytes =
            std::fs::read(&path).map_err(|cause| HostError::Unreadable { path: path.clone(), cause })?;
        let text = UTF_8.decode(&bytes).0;
        // The error's own text would quote the line, which may hold the token.
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            HostError::Settings {
                path,
                line: before.matches('\n').count() + 1,
                cause: error.message().into(),
            }
        })?;
        let Allowed { programs, folders } = &mut settings.allow;
        // A bare name is that of a program on the PATH.
        let paths = programs.iter_mut().filter(|program| program.components().count() > 1).chain(folders);
        paths.for_each(|path| *path = folder.join(&path));
        Ok(settings)
    }
}

impl Limits {
    pub fn of_compounds(&self) -> CompoundLimits {
        let Self { archive_depth: depth, expansion: ratio, split_members, .. } = *self;
        CompoundLimits { depth, ratio, split_members, ..CompoundLimits::default() }
    }

    pub fn of_xml(&self) -> millrace_xml::Limits {
        millrace_xml::Limits { depth: self.nesting, ..millrace_xml::Limits::default() }
    }
}

pub fn parse_size(text: &str) -> Result<usize, parse_size::Error> {
    parse_size::parse_size(text).map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX))
}

fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => parse_size(&text),
        other => parse_size(&other.to_string()),
    }
    .map_err(|_| de::Error::custom("expected a size, such as \"64MiB\""))
}

/// SQLite and PostgreSQL take no value beyond a gigabyte.
fn instance_size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let bytes = Some(size(deserializer)?).filter(|bytes| *bytes <= 900 << 20);
    bytes.ok_or_else(|| de::Error::custom("expected a size of at most \"900MiB\""))
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    let seconds = Some(f64::deserialize(deserializer)?).filter(|seconds| *seconds > 0.0 && *seconds < 1e9);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| de::Error::custom("expected a number of seconds above 0"))
}

fn nesting<'de, D: Deserializer<'de>>(deserializer: D) -> Result<usize, D::Error> {
    let depth = Some(usize::deserialize(deserializer)?).filter(|depth| (1..=DEEPEST_NESTING).contains(depth));
    depth.ok_or_else(|| de::Error::custom(format_args!("expected a number from 1 to {DEEPEST_NESTING}")))
}

/// Serde's own error would quote a value that is no string.
fn secret<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Option::deserialize(deserializer).map_err(|_| de::Error::custom("the token must be a string in quotes"))
}
