//! Runs the instructions of a body.

use super::scope::{Frame, Local};
use super::sink::Sink;
use super::{Failure, Ran, Run};
use crate::Node;
use crate::xslt::instruction::{Action, Body, Definition, Escaping, Expression, Instruction};
use crate::xslt::program::Place;
use crate::xslt::{TransformErrorKind as Kind, with_stack};

impl Run<'_> {
    #[inline]
    pub(super) fn execute(&self, body: &[Instruction], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        self.nested(|| self.sequence(body, frame, out))
    }

    fn sequence(&self, mut body: &[Instruction], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        while let Some(Instruction { place, action }) = body.split_off_first() {
            let result = match action {
                Action::Text(text, escaping) => {
                    out.text(text, *escaping);
                    Ok(())
                }
                Action::ValueOf(select, escaping) => self.value_of(select, *escaping, frame, out),
                Action::Literal(element) => self.literal_element(element, frame, out),
                Action::Element(name, body) => self.element(name, body, *place, frame, out),
                Action::Attribute(name, body) => self.attribute(name, body, *place, frame, out),
                Action::AttributeSets(sets) => self.attribute_sets(sets, frame, out),
                Action::Comment(body) => self.comment(body, frame, out),
                Action::ProcessingInstruction(target, body) => {
                    self.processing_instruction(target, body, frame, out)
                }
                Action::Copy { attribute_sets, body } => self.copy(attribute_sets, body, frame, out),
                Action::CopyOf(select) => self.copy_of(select, frame, out),
                Action::Number(number) => self.number(number, frame, out),
                Action::Choose(branches) => self.choose(branches, frame, out),
                Action::ForEach(selection, body) => self.for_each(selection, body, frame, out),
                Action::ApplyTemplates { selection, mode, arguments } => {
                    self.apply_templates(selection, *mode, arguments, frame, out)
                }
                Action::ApplyImports => self.apply_imports(frame, out),
                Action::CallTemplate { template, arguments } => {
                    self.call_template(*template, arguments, frame, out)
                }
                Action::Bind { parameter, definition } => {
                    self.bind(*parameter, definition, std::mem::take(&mut body), frame, out)
                }
                Action::Message { body, terminates } => self.message(body, *terminates, frame),
                Action::Fallback(bodies) => self.fallback(bodies, *place, frame, out),
            };
            result.and_then(|()| out.settle()).map_err(|failure| failure.at(*place))?;
        }
        Ok(())
    }

    fn value_of(
        &self,
        select: &Expression,
        escaping: Escaping,
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        out.text(&self.string(select, frame)?, escaping);
        Ok(())
    }

    fn choose(&self, branches: &[(Option<Expression>, Body)], frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        for (test, body) in branches {
            if test.as_ref().map_or(Ok(true), |test| self.holds(test, frame))? {
                return self.execute(body, frame, out);
            }
        }
        Ok(())
    }

    /// Runs `scope` with the variable in it.
    #[inline(never)]
    fn bind(
        &self,
        parameter: Option<usize>,
        definition: &Definition,
        scope: &[Instruction],
        frame: &Frame<'_>,
        out: &mut Sink<'_>,
    ) -> Ran {
        let held;
        let binding = match frame.arguments.iter().find(|&&(name, _)| Some(name) == parameter) {
            Some(&(_, passed)) => passed,
            None => {
                held = self.define(definition, frame)?;
                held.binding()
            }
        };
        let local = Local { binding, outer: frame.locals };
        with_stack(|| self.sequence(scope, &Frame { locals: Some(&local), ..*frame }, out))
    }

    #[inline(never)]
    fn message(&self, body: &[Instruction], terminates: bool, frame: &Frame<'_>) -> Ran {
        let text = self.fragment(body, frame)?.0.document.root().text().to_owned();
        if terminates {
            return Err(Failure::new(Kind::Terminated(text)));
        }
        self.memory.charge(size_of::<String>() + text.len())?.keep();
        self.messages.borrow_mut().push(text);
        Ok(())
    }

    #[inline(never)]
    fn fallback(&self, bodies: &[Body], place: Place, frame: &Frame<'_>, out: &mut Sink<'_>) -> Ran {
        if bodies.is_empty() {
            return Err(Failure::new(Kind::UnavailableInstruction(
                self.program.element(place).name().to_string(),
            )));
        }
        bodies.iter().try_for_each(|body| self.execute(body, frame, out))
    }
}
