//! What `deploy.xml` says about the life of a process's instances: their keys, history and clean-up.

use std::time::Duration;

use jiff::{Span, Timestamp};
use millrace_xml::NodeRef;
use serde::{Deserialize, Serialize};

use super::descriptor::NAMESPACE;
use super::schedule::Schedule;
use crate::Problem;
use crate::element::{Element, Mistake, Read};
use crate::interpreter::{Due, time};
use crate::names::MILLRACE;
use crate::program::Initiate;
use crate::store::InstanceState;

const PROPERTIES: [&str; 2] = ["keyRetention", "earlyMessageWait"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Policy {
    key_retention: KeyRetention,
    /// How long a message waits for an instance that has not begun.
    pub(crate) early_message_wait: Duration,
    pub(crate) omits_history: bool,
    on_success: Cleanup,
    on_failure: Cleanup,
    pub(crate) schedules: Vec<Schedule>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
enum KeyRetention {
    #[default]
    Auto,
    UntilDeleted,
    UntilEnd,
}

/// What to drop of an instance that has ended. The bits are stored.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cleanup(pub(crate) u8);

impl Policy {
    pub(super) fn read(process: NodeRef<'_>, warnings: &mut Vec<Mistake>) -> Read<Self> {
        let mut policy = Self::default();
        for property in process.elements(NAMESPACE, "property") {
            policy.read_property(property, warnings)?;
        }
        policy.omits_history = process
            .elements(NAMESPACE, "process-events")
            .any(|events| events.optional("generate") == Some("none"));
        for element in process.elements(NAMESPACE, "cleanup") {
            let (cleanup, on) = (Cleanup::read(element)?, element.optional("on").unwrap_or("always"));
            if !matches!(on, "success" | "failure" | "always") {
                return Err(bad_value(element, "on", on, "success, failure or always"));
            }
            policy.on_success.0 |= if on == "failure" { 0 } else { cleanup.0 };
            policy.on_failure.0 |= if on == "success" { 0 } else { cleanup.0 };
        }
        // Several elements may add up to a whole clean-up.
        if let Some(last) = process.elements(NAMESPACE, "cleanup").last() {
            policy.on_success.check(last).and(policy.on_failure.check(last))?;
        }
        policy.schedules =
            process.elements(NAMESPACE, "schedule").map(Schedule::read).collect::<Read<_>>()?;
        Ok(policy)
    }

    fn read_property(&mut self, property: NodeRef<'_>, warnings: &mut Vec<Mistake>) -> Read<()> {
        let (name, text) = (property.qname("name")?, property.own_text());
        let refusal = |expected| bad_value(property, &name.local, text.trim(), expected);
        match (name.namespace.as_str(), name.local.as_str()) {
            (MILLRACE, "keyRetention") => {
                self.key_retention = match text.trim() {
                    "auto" => KeyRetention::Auto,
                    "untilDeleted" => KeyRetention::UntilDeleted,
                    "untilEnd" => KeyRetention::UntilEnd,
                    _ => return Err(refusal("auto, untilDeleted or untilEnd")),
                }
            }
            (MILLRACE, "earlyMessageWait") => {
                let wait = time::period(&text).ok_or_else(|| refusal("a duration, such as PT30S or 30s"))?;
                self.early_message_wait = length_of(wait);
            }
            (MILLRACE, unknown) => warnings.push(
                property.mistake(Problem::UnknownSetting(unknown.into())).suggesting(unknown, PROPERTIES),
            ),
            (_, own) if PROPERTIES.contains(&own) => {
                return Err(bad_value(property, "name", own, "in the namespace urn:millrace:bpel"));
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the holder of a key leaves it to a new claim.
    pub(crate) fn gives_way(&self, holder: InstanceState, claim: Initiate) -> bool {
        holder.has_ended()
            && match self.key_retention {
                KeyRetention::Auto => claim == Initiate::Yes,
                KeyRetention::UntilDeleted => false,
                KeyRetention::UntilEnd => true,
            }
    }

    /// As in Apache ODE, an instance that exited or was terminated has not succeeded.
    pub(crate) fn cleanup_at(&self, end: InstanceState) -> Cleanup {
        if end == InstanceState::Completed { self.on_success } else { self.on_failure }
    }
}

impl Cleanup {
    pub(crate) const INSTANCE: Self = Self(1);
    pub(crate) const VARIABLES: Self = Self(2);
    pub(crate) const CORRELATIONS: Self = Self(4);
    pub(crate) const EVENTS: Self = Self(8);
    pub(crate) const ALL: Self = Self(15);

    pub(crate) fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn read(cleanup: NodeRef<'_>) -> Read<Self> {
        let mut categories = cleanup.elements(NAMESPACE, "category").peekable();
        let start = if categories.peek().is_none() { Self::ALL } else { Self::default() };
        categories.try_fold(start, |sum, category| {
            let more = match category.own_text().trim() {
                "instance" => Self::INSTANCE,
                "variables" => Self::VARIABLES,
                "correlations" => Self::CORRELATIONS,
                "events" => Self::EVENTS,
                // No message is kept, but in a variable.
                "messages" => Self::default(),
                "all" | "" => Self::ALL,
                other => {
                    let expected = "instance, variables, messages, correlations, events or all";
                    return Err(bad_value(category, "category", other, expected));
                }
            };
            Ok(Self(sum.0 | more.0))
        })
    }

    pub(super) fn check(self, element: NodeRef<'_>) -> Read<Self> {
        let leaves_orphans = self.includes(Self::INSTANCE)
            && !(self.includes(Self::VARIABLES) && self.includes(Self::CORRELATIONS));
        if leaves_orphans { Err(element.mistake(Problem::CleanupOrder)) } else { Ok(self) }
    }
}

/// Months and years are those from 1970 on.
fn length_of(span: Span) -> Duration {
    Due::After(span).resolve(Timestamp::UNIX_EPOCH).as_duration().unsigned_abs()
}

pub(super) fn bad_value(element: NodeRef<'_>, name: &str, value: &str, expected: &'static str) -> Mistake {
    element.mistake(Problem::BadValue(name.into(), value.into(), expected))
}
