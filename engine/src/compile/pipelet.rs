//! `proc:invokePipelet`.

use millrace_xml::{Node, NodeKind, NodeRef};
use pipelet_api::Map;
use pipelet_api::xml::Assembler;

use super::scope::Variable;
use super::{Compiled, Compiler, Element, processor_message};
use crate::Problem;
use crate::data::assemble;
use crate::names::PROC;
use crate::problem::Hint;
use crate::program::{Kind, PipeletCall, RecordsVariable, SlotId};

const VALUE_ELEMENTS: [&str; 4] = ["Val", "Seq", "Map", "Null"];

impl Compiler<'_> {
    pub(super) fn invoke_pipelet(&mut self, wrapper: NodeRef<'_>) -> Compiled<Kind> {
        let element = wrapper.only("proc:invokePipelet", wrapper.elements(PROC, "invokePipelet"))?;
        let activity = &mut self.activities[self.current.index()];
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
        Ok(Kind::Pipelet(PipeletCall { class, configuration: configuration(element)?, input, index, output }))
    }

    fn records_variable(&self, element: NodeRef<'_>, name: &str) -> Compiled<RecordsVariable> {
        match self.variable(element, name)? {
            Variable::Message(message, parts) if message == processor_message() => {
                Ok(RecordsVariable { id: parts[0].1, records: parts[1].1 })
            }
            _ => Err(element.mistake(Problem::MessageType(name.into(), processor_message()))),
        }
    }

    fn index_variable(&self, element: NodeRef<'_>, name: &str) -> Compiled<SlotId> {
        match self.variable(element, name)? {
            Variable::Single(slot) => Ok(slot),
            Variable::Message(..) => Err(element.mistake(Problem::WholeMessage(name.into()))),
        }
    }
}

fn configuration(invocation: NodeRef<'_>) -> Compiled<Map> {
    let values = || invocation.elements(PROC, "configuration").flat_map(NodeRef::child_elements);
    for element in values().flat_map(|value| std::iter::once(value).chain(value.descendants())) {
        let (name, parent) =
            (element.name().local, element.parent().map_or("", |parent| parent.name().local));
        if element.kind() == NodeKind::Element && (!VALUE_ELEMENTS.contains(&name) || parent == "Val") {
            let hint = Hint::nearest(name, VALUE_ELEMENTS.into_iter().filter(|_| parent != "Val"));
            return Err(element.mistake(Problem::UnexpectedElement {
                child: name.into(),
                parent: parent.into(),
                hint,
            }));
        }
    }
    let mut configuration = Map::new();
    for value in values() {
        let entry = assemble(std::iter::once(value), Assembler::strict());
        configuration.extend(entry.map_err(|error| value.mistake(Problem::Configuration(error)))?);
    }
    Ok(configuration)
}
