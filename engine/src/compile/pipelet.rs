//! `proc:invokePipelet`.

use millrace_xml::{Node, NodeKind, NodeRef};
use pipelet_api::Map;
use pipelet_api::xml::Assembler;

use super::Compiler;
use crate::data::assemble;
use crate::element::{Element, Read};
use crate::names::PROC;
use crate::program::{Catch, Kind, PipeletCall, RecordsVariable, SlotId};
use crate::wsdl::{pipelet_error, processor_message};
use crate::{ActivityId, Content, DataType, Problem};

const VALUE_ELEMENTS: [&str; 4] = ["Val", "Seq", "Map", "Null"];

impl<'a> Compiler<'a> {
    pub(super) fn invoke_pipelet(&mut self, wrapper: NodeRef<'a>) -> Read<Kind> {
        let element = wrapper.only("proc:invokePipelet", wrapper.elements(PROC, "invokePipelet"));
        let element = element.map_err(|mistake| mistake.consequence_if(true))?;
        let activity = self.activity_mut(self.current);
        activity.name =
            element.optional("name").or(wrapper.optional("name")).unwrap_or("invokePipelet").into();
        activity.offset = element.offset();

        let class =
            element.only("proc:pipelet", element.elements(PROC, "pipelet"))?.required("class")?.into();
        let variables = element.only("proc:variables", element.elements(PROC, "variables"))?;
        let input = self.records_variable(variables, variables.required("input")?)?;
        let index =
            variables.optional("index").map(|name| self.index_variable(variables, name)).transpose()?;
        let output =
            variables.optional("output").map(|name| self.records_variable(variables, name)).transpose()?;
        let output = output.or(Some(input).filter(|_| index.is_none()));
        let configuration = configuration(element)?;
        Ok(Kind::Pipelet(Box::new(PipeletCall {
            class,
            configuration,
            input,
            index,
            output,
            is_caught: false,
        })))
    }

    fn records_variable(&self, element: NodeRef<'_>, name: &str) -> Read<RecordsVariable> {
        let variable = self.variable(element, name)?;
        if variable.declared != DataType::Message(processor_message()) {
            return Err(element.mistake(Problem::NotRecords(name.into())));
        }
        Ok(RecordsVariable { id: variable.parts[0].1, records: variable.parts[1].1 })
    }

    fn index_variable(&self, element: NodeRef<'_>, name: &str) -> Read<SlotId> {
        self.variable(element, name)?
            .single()
            .ok_or_else(|| element.mistake(Problem::WholeMessage(name.into())))
    }

    pub(super) fn mark_caught_pipelets(&mut self) {
        for id in (0..self.next_id().0).map(ActivityId) {
            let is_caught = matches!(self.program.activity(id).kind, Kind::Pipelet(_))
                && self.program.enclosing(id).any(|around| self.catches_pipelet_errors(around, id));
            if let Kind::Pipelet(call) = &mut self.activity_mut(id).kind {
                call.is_caught = is_caught;
            }
        }
    }

    fn catches_pipelet_errors(&self, around: ActivityId, call: ActivityId) -> bool {
        let Kind::Scope(scope) = &self.program.activity(around).kind else { return false };
        let takes_them = |catch: &Catch| {
            let is_written = matches!(self.program.activity(catch.handler).kind, Kind::Scope(_));
            let cause = DataType::Value(Content::Element(pipelet_error()));
            is_written
                && catch.name.as_ref().is_none_or(|name| *name == pipelet_error())
                && catch.variable.as_ref().is_none_or(|(declared, _)| *declared == cause)
        };
        let mut guarded = std::iter::once(&scope.body).chain(&scope.events);
        guarded.any(|activity| self.program.holds(*activity, call)) && scope.catches.iter().any(takes_them)
    }
}

fn configuration(invocation: NodeRef<'_>) -> Read<Map> {
    let values = || invocation.elements(PROC, "configuration").flat_map(NodeRef::child_elements);
    for element in values().flat_map(|value| std::iter::once(value).chain(value.descendants())) {
        let (name, parent) =
            (element.name().local, element.parent().map_or("", |parent| parent.name().local));
        if element.kind() == NodeKind::Element && (!VALUE_ELEMENTS.contains(&name) || parent == "Val") {
            let misplaced = element.mistake(Problem::UnexpectedElement(name.into(), parent.into()));
            return Err(misplaced.suggesting(name, VALUE_ELEMENTS.into_iter().filter(|_| parent != "Val")));
        }
    }
    let mut configuration = Map::new();
    for value in values() {
        let entry = assemble(std::iter::once(value), Assembler::strict());
        configuration.extend(entry.map_err(|error| value.mistake(Problem::Configuration(error)))?);
    }
    Ok(configuration)
}
