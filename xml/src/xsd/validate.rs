//! Feeds a tree to the validator.

use xsd_schema::SchemaSet;
use xsd_schema::namespace::context::NamespaceContextSnapshot;
use xsd_schema::namespace::table::XSI_NAMESPACE;
use xsd_schema::validation::{
    SchemaValidator, ValidationError, ValidationFlags, ValidationRoot, ValidationRuntime, ValidationSink,
    ValidationWarning,
};

use super::Invalid;
use crate::lexical::is_space;
use crate::walk::{Edge, walk};
use crate::{Node, NodeKind, NodeRef};

pub(super) fn element(set: &SchemaSet, top: NodeRef<'_>, root: ValidationRoot) -> Result<(), Invalid> {
    if top.kind() != NodeKind::Element {
        return Err(Invalid::NotAnElement);
    }
    let validator = SchemaValidator::new(set, ValidationFlags::empty());
    let mut run = validator.start_run(FirstError(None));
    run.set_validation_root(root);
    for edge in walk(top) {
        match edge {
            Edge::Enter(node) => match node.kind() {
                NodeKind::Element => start_tag(set, &mut run, node),
                NodeKind::Text if node.text().chars().all(is_space) => run.validate_whitespace(node.text()),
                NodeKind::Text => run.validate_text(node.text()),
                _ => {}
            },
            Edge::Leave(node) if node.kind() == NodeKind::Element => {
                run.validate_end_element_novalue();
            }
            Edge::Leave(_) => {}
        }
        if let Some(error) = run.sink.0.take() {
            return Err(violation(error));
        }
    }
    let end = run.end_validation();
    run.sink.0.take().map_or(end, Err).map_err(violation)
}

pub(super) fn violation(error: ValidationError) -> Invalid {
    let path = error.element_path().map(str::to_owned);
    Invalid::Violation { path, rule: error.constraint, cause: error.message }
}

fn start_tag(set: &SchemaSet, run: &mut ValidationRuntime<'_, FirstError>, element: NodeRef<'_>) {
    let mut scope = NamespaceContextSnapshot::default();
    for namespace in element.namespaces() {
        let uri = set.name_table.add(namespace.text());
        match namespace.name().local {
            "" => scope.default_ns = Some(uri),
            prefix => scope.bindings.push((set.name_table.add(prefix), uri)),
        }
    }
    let instance_attribute = |local| {
        element.attributes().find(|attribute| attribute.name().is(XSI_NAMESPACE, local)).map(NodeRef::text)
    };
    let (name, own_type, nil) = (element.name(), instance_attribute("type"), instance_attribute("nil"));
    run.validate_element_novalue(name.local, name.namespace, own_type, nil, &scope);
    for attribute in element.attributes() {
        run.validate_attribute(attribute.name().local, attribute.name().namespace, attribute.text());
    }
    run.validate_end_of_attributes_novalue();
}

struct FirstError(Option<ValidationError>);

impl ValidationSink for FirstError {
    fn on_error(&mut self, error: ValidationError) {
        self.0.get_or_insert(error);
    }

    fn on_warning(&mut self, _warning: ValidationWarning) {}
}
