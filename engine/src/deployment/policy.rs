//! What `deploy.xml` says about the life of a process's instances: their keys, history and clean-up.

use std::time::Duration;

use jiff::{Span, Timestamp};
use millrace_xml::{Node, NodeRef};
use serde::{Deserialize, Serialize};

use super::descriptor::NAMESPACE;
use super::schedule::Schedule;
use crate::Problem;
use crate::element::{Element, Mistake, Read, lists};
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
pub(crate) struct Cleanup(u8);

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
            expect_only(element, "category", "on")?;
            let (cleanup, on) = (Cleanup::read(element)?, ending_of(element)?);
            policy.on_success |= if on == "failure" { Cleanup::default() } else { cleanup };
            policy.on_failure |= if on == "success" { Cleanup::default() } else { cleanup };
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

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self(bits)
    }

    pub(crate) fn bits(self) -> u8 {
        self.0
    }

    pub(crate) fn includes(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(super) fn read(cleanup: NodeRef<'_>) -> Read<Self> {
        let mut categories = cleanup.elements(NAMESPACE, "category").peekable();
        let start = if categories.peek().is_none() { Self::ALL } else { Self::default() };
        categories.try_fold(start, |sum, category| {
            expect_no_elements(category)?;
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
            Ok(sum | more)
        })
    }

    pub(super) fn check(self, element: NodeRef<'_>) -> Read<Self> {
        let leaves_orphans = self.includes(Self::INSTANCE)
            && !(self.includes(Self::VARIABLES) && self.includes(Self::CORRELATIONS));
        if leaves_orphans { Err(element.mistake(Problem::CleanupOrder)) } else { Ok(self) }
    }
}

impl std::ops::BitOr for Cleanup {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitOrAssign for Cleanup {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

/// The `on` of a `cleanup`.
pub(super) fn ending_of(cleanup: NodeRef<'_>) -> Read<&str> {
    match cleanup.optional("on").unwrap_or("always") {
        on @ ("success" | "failure" | "always") => Ok(on),
        other => Err(bad_value(cleanup, "on", other, "success, failure or always")),
    }
}

/// Whatever were passed over in a rule for deleting would make it delete more.
pub(super) fn expect_only(element: NodeRef<'_>, children: &str, attribute: &str) -> Read<()> {
    let (name, text) = (element.local(), element.own_text());
    let is_known =
        |child: &NodeRef<'_>| child.name().namespace == NAMESPACE && lists(children, child.local());
    if let Some(child) = element.child_elements().find(|child| !is_known(child)) {
        let stray = child.mistake(Problem::UnexpectedElement(child.local().into(), name.into()));
        return Err(stray.suggesting(child.local(), children.split(' ')));
    }
    match element.attributes().find(|other| other.name().namespace.is_empty() && other.local() != attribute) {
        Some(other) => Err(element.mistake(Problem::UnexpectedAttribute(name.into(), other.local().into()))),
        None if text.trim().is_empty() => Ok(()),
        None => Err(element.mistake(Problem::UnexpectedElement(text.trim().into(), name.into()))),
    }
}

pub(super) fn expect_no_elements(element: NodeRef<'_>) -> Read<()> {
    let stray = |name: &str| Problem::UnexpectedElement(name.into(), element.local().into());
    element
        .child_elements()
        .chain(element.attributes())
        .next()
        .map_or(Ok(()), |it| Err(element.mistake(stray(it.local()))))
}

/// Months and years are those from 1970 on.
fn length_of(span: Span) -> Duration {
    Due::After(span).resolve(Timestamp::UNIX_EPOCH).as_duration().unsigned_abs()
}

pub(super) fn bad_value(element: NodeRef<'_>, name: &str, value: &str, expected: &'static str) -> Mistake {
    element.mistake(Problem::BadValue(name.into(), value.into(), expected))
}
