//! What a member takes over from its compound. A nested compound is a member first, and so hands it on.

use pipelet_api::{Map, Text, Value};

use super::gathering::{Mismatch, Type};

/// The inherited attributes, each with its action. The default has none.
#[derive(Clone, Debug, Default)]
pub struct Inheritance(Vec<Inherited>);

#[derive(Clone, Debug)]
pub(super) struct Inherited {
    pub name: Text,
    pub action: Action,
    pub kind: Option<Type>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Action {
    Replace,
    Append,
    /// Only where the member has no value.
    Set,
}

impl Inheritance {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those of a compound's attributes that its members inherit.
    pub(crate) fn estate(&self, compound: &Map) -> Map {
        let present = |name: &Text| compound.get(name).filter(|value| **value != Value::Null).cloned();
        self.0.iter().filter_map(|rule| Some((&rule.name, present(&rule.name)?))).collect()
    }

    pub(crate) fn hand_down(&self, estate: &Map, member: &mut Map) -> Result<(), Mismatch> {
        for Inherited { name, action, kind } in &self.0 {
            let Some(value) = estate.get(name) else { continue };
            let value = Type::convert(*kind, name, value.clone())?;
            let own = member.entry(name);
            match action {
                _ if own.items().is_empty() => *own = value,
                Action::Replace => *own = value,
                Action::Append => value.items().iter().for_each(|item| own.push(item.clone())),
                Action::Set => {}
            }
        }
        Ok(())
    }
}

/// Of two rules for one attribute, the later wins.
impl FromIterator<Inherited> for Inheritance {
    fn from_iter<I: IntoIterator<Item = Inherited>>(rules: I) -> Self {
        let mut kept = Vec::<Inherited>::new();
        for mut rule in rules {
            let earlier = kept.extract_if(.., |earlier| earlier.name == rule.name).last();
            rule.kind = rule.kind.or(earlier.and_then(|earlier| earlier.kind));
            kept.push(rule);
        }
        Self(kept)
    }
}
