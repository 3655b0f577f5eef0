//! Correlation sets: their values in a message, and what an activity does with them.

use std::fmt;

use millrace_xml::Node;
use millrace_xml::xpath::{Environment, EvaluationError, Value};
use pipelet_api::Text;
use serde::{Deserialize, Serialize};

use super::frames::FrameId;
use super::instance::{Instance, ScopeRunId};
use super::{Address, Step};
use crate::data::{Datum, View};
use crate::program::{Correlation, Inbound, Initiate, Property, SetId};
use crate::store::KeyRow;
use crate::{ActivityId, Fault, Message, Program};

/// A correlation set with its values.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    set: SetId,
    values: Text,
}

impl Key {
    /// `part` gives a part of the message by its place.
    fn of(correlation: &Correlation, part: &dyn Fn(usize) -> Datum) -> Result<Self, Fault> {
        let values = correlation.properties.iter().map(|property| value_of(property, &part(property.part)));
        Ok(Self {
            set: correlation.set,
            values: values.collect::<Result<Vec<_>, _>>()?.join(KeyRow::SEPARATOR).into(),
        })
    }

    /// What an activity does with its set, if it uses that.
    pub(super) fn use_by(&self, inbound: &Inbound) -> Option<Initiate> {
        inbound.payload.correlations.iter().find(|used| used.set == self.set).map(|used| used.initiate)
    }

    pub(crate) fn to_row(&self, program: &Program) -> KeyRow {
        KeyRow { set: program.set(self.set).path.clone(), values: self.values.clone() }
    }

    /// Whether the process itself declares its set, and no scope in it.
    pub(crate) fn outlasts_scopes(&self, program: &Program) -> bool {
        program.slot(program.set(self.set).slot).scope == ActivityId::PROCESS
    }

    /// `set = value, value`
    pub fn describe(&self, program: &Program) -> impl fmt::Display {
        fmt::from_fn(|f| {
            write!(f, "{} = {}", program.set(self.set).name, self.values.replace(KeyRow::SEPARATOR, ", "))
        })
    }
}

impl Program {
    /// The keys of a message for this address. `part` gives a part of it by its place.
    #[inline]
    pub(crate) fn keys_of(
        &self,
        address: &Address,
        part: impl Fn(usize) -> Datum,
    ) -> Result<Vec<Key>, Fault> {
        if self.sets.is_empty() { Ok(Vec::new()) } else { self.find_keys(address, &part) }
    }

    fn find_keys(&self, address: &Address, part: &dyn Fn(usize) -> Datum) -> Result<Vec<Key>, Fault> {
        let mut keys = Vec::<Key>::new();
        let addressed = self.inbounds().filter(|(_, inbound)| address.contains(&inbound.channel.endpoint));
        for correlation in addressed.flat_map(|(_, inbound)| &inbound.payload.correlations) {
            if keys.iter().all(|key| key.set != correlation.set) {
                keys.push(Key::of(correlation, part)?);
            }
        }
        Ok(keys)
    }
}

fn value_of(property: &Property, part: &Datum) -> Result<String, Fault> {
    let failure = |count| {
        let cause = format!(
            "the alias of the property `{}` selects {count} nodes, and must select one",
            property.name.local
        );
        Fault::standard("selectionFailure", cause)
    };
    let text = match (part, &property.alias.query) {
        (Datum::Simple(text), _) => text.as_str().into(),
        (element, None) => View::of(element).ok_or_else(|| failure(0))?.string_value(),
        (element, Some(query)) => match query.evaluate(&NoVariables, View::of(element))? {
            Value::Nodes(nodes) if nodes.len() != 1 => return Err(failure(nodes.len())),
            value => value.into_string(),
        },
    };
    match property.comparison.canonical(&text) {
        nothing if nothing.is_empty() && property.comparison.needs_value() => Err(Fault::standard(
            "selectionFailure",
            format_args!("the property `{}` is empty", property.name.local),
        )),
        value => Ok(value),
    }
}

struct NoVariables;

impl<'a> Environment<'a> for NoVariables {
    type Node = View<'a>;
    type Error = EvaluationError;

    fn variable(&self, variable: u32) -> Result<Value<'a, View<'a>>, EvaluationError> {
        Err(EvaluationError::UndefinedVariable(variable))
    }
}

impl Instance {
    /// The values of a set as a scope run sees it, if it has been initiated.
    pub(super) fn initiated(&self, program: &Program, from: Option<ScopeRunId>, set: SetId) -> Option<&Text> {
        let slot = program.slot(program.set(set).slot);
        match &self.scope_runs[self.find_run(from, slot.scope)?].values[slot.offset] {
            Datum::Simple(values) => Some(values),
            _ => None,
        }
    }

    /// Whether no initiated set among `correlations` contradicts the keys of a message.
    pub(super) fn agrees<'c>(
        &self,
        program: &Program,
        from: Option<ScopeRunId>,
        mut correlations: impl Iterator<Item = &'c Correlation>,
        keys: &[Key],
    ) -> bool {
        correlations.all(|Correlation { set, .. }| {
            let is_in_message =
                |values: &Text| keys.iter().any(|key| key.set == *set && key.values == *values);
            self.initiated(program, from, *set).is_none_or(is_in_message)
        })
    }
}

impl Step<'_> {
    /// Checks a message against each set, and initiates those that it should. A fault initiates none.
    #[inline]
    pub(super) fn correlate(
        &mut self,
        frame: FrameId,
        correlations: &[Correlation],
        message: &Message,
    ) -> Result<(), Fault> {
        if correlations.is_empty() { Ok(()) } else { self.correlate_each(frame, correlations, message) }
    }

    fn correlate_each(
        &mut self,
        frame: FrameId,
        correlations: &[Correlation],
        message: &Message,
    ) -> Result<(), Fault> {
        let program = self.program;
        let violation = |key: &Key, why: &str| {
            Fault::standard("correlationViolation", format_args!("{} {why}", key.describe(program)))
        };
        let mut fresh = Vec::new();
        for correlation in correlations {
            let key = Key::of(correlation, &|place| message.0[place].to_datum(self.board))?;
            let known = self.instance.initiated(program, self.instance.frames[frame].scope_run, key.set);
            match (correlation.initiate, known) {
                (Initiate::Yes, Some(_)) => {
                    return Err(violation(&key, "would initiate the set a second time"));
                }
                (Initiate::No, None) => {
                    return Err(violation(&key, "cannot be checked, since the set is not initiated"));
                }
                (_, Some(known)) if *known != key.values => {
                    return Err(violation(&key, "differs from the set's value"));
                }
                (_, Some(_)) => {}
                (initiate, None) => fresh.push((key, initiate)),
            }
        }
        let claims = fresh.iter().filter(|(key, _)| program.set(key.set).is_key);
        for (key, initiate) in claims.clone() {
            let held = |holder| violation(key, &format!("is held by the instance {holder}"));
            self.surroundings.claim(key, *initiate).map_err(held)?;
        }
        self.instance.keys.extend(claims.map(|(key, _)| key.clone()));
        for (key, _) in fresh {
            *self.datum_mut(frame, program.set(key.set).slot) = Datum::Simple(key.values);
        }
        Ok(())
    }

    /// Gives up the keys of a run's own sets. Two runs may hold one key.
    pub(super) fn release_keys(&mut self, run: ScopeRunId) {
        for &set in &self.program.scope(self.instance.scope_runs[run].scope).sets {
            let Some(values) = self.instance.initiated(self.program, Some(run), set).cloned() else {
                continue;
            };
            let (key, held) = (Key { set, values }, &mut self.instance.keys);
            if let Some(place) = held.iter().position(|other| *other == key) {
                held.swap_remove(place);
            }
        }
    }
}
