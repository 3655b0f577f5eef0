//! `correlations`: where a message has the values of the sets that an activity names.

use millrace_xml::NodeRef;

use super::{Compiler, consequence};
use crate::element::{Element, Read};
use crate::program::{Correlation, Initiate, Property};
use crate::{DataType, MessageType, Violation};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Direction {
    Inbound,
    Reply,
    /// The two messages of an `invoke`.
    Request,
    Response,
}

impl<'a> Compiler<'a> {
    /// Those that apply to this message of the activity. An error has been reported.
    pub(super) fn correlations(
        &mut self,
        activity: NodeRef<'a>,
        message: &MessageType,
        direction: Direction,
    ) -> Read<Vec<Correlation>> {
        let applies = |element: &NodeRef| match (direction, element.optional("pattern")) {
            (Direction::Request, pattern) => pattern != Some("response"),
            (Direction::Response, pattern) => pattern.is_some_and(|pattern| pattern != "request"),
            _ => true,
        };
        let correlations = activity.items("correlations", "correlation").filter(applies).map(|element| {
            let correlation = self.correlation(element, message, direction);
            if activity.local() == "onEvent"
                && correlation.as_ref().is_err_and(|mistake| !mistake.is_consequence)
            {
                self.report(
                    element,
                    Violation::EventCorrelation(element.optional("set").unwrap_or_default().into()),
                );
            }
            self.noted(correlation)
        });
        Vec::from_iter(correlations).into_iter().collect()
    }

    fn correlation(
        &self,
        element: NodeRef<'a>,
        message: &MessageType,
        direction: Direction,
    ) -> Read<Correlation> {
        let set = self.correlation_set(element)?;
        if self.program.definitions.is_broken(message) {
            return Err(consequence());
        }
        let holder = DataType::Message(message.name.clone());
        let properties = set.properties.ok_or_else(consequence)?.into_iter().map(|(name, comparison)| {
            let alias = self.program.definitions.alias(&name, &holder);
            let alias = alias.map_err(|violation| self.not_found(element, violation))?;
            let named = alias.part.as_deref().unwrap_or_default();
            let part = message.parts.iter().position(|part| part.name == named);
            let part = part.ok_or_else(|| {
                element.mistake(Violation::Unknown("part, as the alias says,", named.into()))
            })?;
            Ok(Property { name, part, alias, comparison })
        });
        let initiate = match element.optional("initiate") {
            _ if direction == Direction::Response && element.optional("pattern") != Some("response") => {
                Initiate::No
            }
            Some("yes") => Initiate::Yes,
            Some("join") => Initiate::Join,
            _ => Initiate::No,
        };
        Ok(Correlation { set: set.id, initiate, properties: properties.collect::<Read<_>>()? })
    }

    pub(super) fn check_patterns(&mut self, invoke: NodeRef<'a>, has_response: bool) {
        for element in invoke
            .items("correlations", "correlation")
            .filter(|element| element.has("pattern") != has_response)
        {
            self.report(
                element,
                if has_response { Violation::MissingPattern } else { Violation::NeedlessPattern },
            );
        }
    }
}
