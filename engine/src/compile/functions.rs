//! `bpel:getVariableProperty` and `bpel:doXslTransform`, whose literal arguments are resolved here.

use std::sync::Arc;

use millrace_xml::xpath::ast::Expr;
use millrace_xml::xslt::Stylesheet;
use millrace_xml::{NodeRef, QName};

use super::Compiler;
use crate::data::Demand;
use crate::element::{Element, Read};
use crate::names::BPEL;
use crate::program::{Function, Selection};
use crate::{Fault, Problem, Shape, Violation};

#[derive(Clone, Copy)]
pub(super) enum Called {
    Property,
    Transform,
}

impl Called {
    pub(super) fn named(name: &QName) -> Option<Self> {
        match (name.namespace.as_str(), name.local.as_str()) {
            (BPEL, "getVariableProperty") => Some(Self::Property),
            (BPEL, "doXslTransform") => Some(Self::Transform),
            _ => None,
        }
    }
}

impl<'a> Compiler<'a> {
    /// Adds the functions that an expression was given the next numbers for, in the order of `calls`.
    pub(super) fn add_functions(
        &mut self,
        element: NodeRef<'a>,
        expression: &Expr,
        calls: &[Called],
    ) -> Read<()> {
        let mut found = Vec::new();
        find_calls(expression, &mut found);
        found.sort_by_key(|(number, _)| *number);
        let functions = found.into_iter().zip(calls).map(|((_, arguments), called)| match called {
            Called::Property => self.property_function(element, arguments),
            Called::Transform => self.transform_function(element, arguments),
        });
        let functions = functions.collect::<Read<Vec<_>>>()?;
        self.program.functions.extend(functions);
        Ok(())
    }

    fn property_function(&mut self, element: NodeRef<'a>, arguments: &[Expr]) -> Read<Function> {
        let [Expr::Literal(variable), Expr::Literal(property)] = arguments else {
            return Err(element.mistake(Violation::PropertyArguments));
        };
        let name = element.resolve_qname(property);
        let name = name.ok_or_else(|| element.mistake(Violation::PropertyName(property.clone())))?;
        let selection = self.property(element, variable, &name)?;
        if self.program.slot(selection.slot).shape == Shape::Records {
            self.note_reads(element, |reads| reads.demand = Demand::All);
        }
        Ok(Function::Property(selection))
    }

    /// Where a variable has a property.
    pub(super) fn property(&self, element: NodeRef<'a>, variable: &str, property: &QName) -> Read<Selection> {
        let variable = self.variable(element, variable)?;
        let alias = self.program.definitions.alias(property, &variable.declared);
        let alias = alias.map_err(|violation| self.not_found(element, violation))?;
        let part = alias.part.as_deref().unwrap_or_default();
        let slot = variable.single().or_else(|| variable.part(part));
        let slot =
            slot.ok_or_else(|| element.mistake(Violation::Unknown("part, as the alias says,", part.into())))?;
        Ok(Selection { slot, path: alias.query.clone() })
    }

    fn transform_function(&mut self, element: NodeRef<'a>, arguments: &[Expr]) -> Read<Function> {
        let Some(Expr::Literal(location)) = arguments.first() else {
            return Err(element.mistake(Violation::StylesheetArgument));
        };
        if !arguments.len().is_multiple_of(2) {
            return Err(element.mistake(Violation::UnpairedParameter));
        }
        let parameters = arguments[2..].iter().step_by(2).map(|name| match name {
            // As in XSLT, a name without a prefix has no namespace.
            Expr::Literal(name) if millrace_xml::is_ncname(name) => Some(QName::new("", name)),
            Expr::Literal(name) => element.resolve_qname(name),
            _ => None,
        });
        let parameters =
            parameters.collect::<Option<_>>().ok_or_else(|| element.mistake(Violation::ParameterName))?;
        if !self.stylesheets.contains_key(location) {
            self.stylesheets.insert(location.clone(), self.stylesheet(location));
        }
        let stylesheet = self.stylesheets[location].clone();
        if let Err(fault) = &stylesheet {
            self.report(element, Problem::Stylesheet(location.clone(), fault.cause().into()));
        }
        Ok(Function::Transform { stylesheet, parameters })
    }

    fn stylesheet(&self, location: &str) -> Result<Arc<Stylesheet>, Fault> {
        let path = self.files.resolve(&self.program.source.path, location);
        let path = path.map_err(|problem| Fault::standard("xsltStylesheetNotFound", problem))?;
        let source =
            self.files.read(&path).map_err(|diagnostic| Fault::in_sublanguage(diagnostic.problem()))?;
        let (document, loader) = (Arc::clone(&source.document), Arc::new(self.files.clone()));
        Stylesheet::compile(&path.to_string_lossy(), document, loader)
            .map(Arc::new)
            .map_err(Fault::in_sublanguage)
    }
}

/// Each call of a function that the resolver knew, with its number and arguments.
fn find_calls<'e>(expression: &'e Expr, found: &mut Vec<(u32, &'e [Expr])>) {
    let predicates = match expression {
        Expr::Extension(number, arguments) => {
            found.push((*number, arguments));
            Vec::new()
        }
        Expr::Filter(_, predicates) => predicates.iter().collect(),
        Expr::Path(_, steps) => steps.iter().flat_map(|step| &step.predicates).collect(),
        _ => Vec::new(),
    };
    expression.operands().into_iter().chain(predicates).for_each(|inner| find_calls(inner, found));
}
