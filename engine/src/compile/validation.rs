//! `validate`, and the schemas that it needs.

use millrace_xml::NodeRef;

use super::Compiler;
use super::declarations::Variable;
use crate::Shape;
use crate::element::{Element, Mistake, Read};
use crate::program::{Assign, Kind, SlotId};

impl<'a> Compiler<'a> {
    pub(super) fn validate(&mut self, element: NodeRef<'a>) -> Read<Kind> {
        let mut validates = Vec::new();
        for name in element.required("variables")?.split_whitespace() {
            validates.extend(self.attempt(self.variable(element, name)).iter().flat_map(Variable::slots));
        }
        Ok(Kind::Assign(Assign { copies: Vec::new(), validates }))
    }

    /// Records are valid by construction, so a pipeline that validates needs no schema.
    pub(super) fn compile_schemas(&mut self) {
        let program = &mut self.program;
        for slot in &mut program.slots {
            slot.content.take_if(|content| {
                slot.shape == Shape::Records || !program.definitions.has_schema_for(content)
            });
        }
        let needs_schemas = |slot: &SlotId| program.slot(*slot).content.is_some();
        let mut activities = program.activities.iter();
        let first = activities.find(|activity| matches!(&activity.kind, Kind::Assign(assign) if assign.validates.iter().any(needs_schemas)));
        if let Some(offset) = first.map(|activity| activity.offset) {
            let schemas = program.definitions.compile_schemas(self.files);
            self.program.schemas = self.attempt(schemas.map_err(|problem| Mistake::at(offset, problem)));
        }
    }
}
