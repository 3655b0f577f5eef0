//! The content of templates: variables, and the instructions that decide what runs.

use super::element::{Content, Element};
use super::{Compiled, Compiler};
use crate::Node;
use crate::xpath::ast::{Axis, Expr, NodeTest, Start, Step};
use crate::xslt::instruction::{
    Action, Argument, Body, Definition, Escaping, Expression, Instruction, Select, Selection, Sort,
};
use crate::xslt::{StylesheetErrorKind as Kind, with_stack};

/// Dropping a body recurses as deep.
const MAX_DEPTH: usize = 512;

impl Compiler {
    pub(super) fn body(&mut self, parent: Element<'_>) -> Compiled<Body> {
        self.sequence(parent, Vec::new(), parent.content())
    }

    pub(super) fn sequence(
        &mut self,
        parent: Element<'_>,
        parameters: Vec<Element<'_>>,
        content: Vec<Content<'_>>,
    ) -> Compiled<Body> {
        if self.depth == MAX_DEPTH {
            return Err(parent.error(Kind::TooDeep(MAX_DEPTH)));
        }
        self.depth += 1;
        let (outer_locals, mut body) = (self.locals.len(), Vec::new());
        for parameter in parameters {
            parameter.check()?;
            body.push(Instruction { place: parameter.place(), action: self.binding(parameter)? });
        }
        for item in content {
            let (element, action) = match item {
                Content::Text(text) => (parent, Action::Text(text.into_owned(), Escaping::Enabled)),
                Content::Element(element) if element.xslt_name() == Some("fallback") => continue,
                Content::Element(element) => (element, with_stack(|| self.action(element))?),
            };
            body.push(Instruction { place: element.place(), action });
        }
        self.locals.truncate(outer_locals);
        self.depth -= 1;
        Ok(body)
    }

    pub(super) fn definition(&mut self, element: Element<'_>) -> Compiled<Definition> {
        match self.optional_expression(element, "select")? {
            Some(select) if element.children().is_ok_and(|children| children.is_empty()) => {
                Ok(Definition::Select(Box::new(select)))
            }
            Some(_) => Err(element.error(Kind::SelectAndContent(element.written_name()))),
            None if element.content().is_empty() => Ok(Definition::EmptyString),
            None => self.body(element).map(Definition::Content),
        }
    }

    fn action(&mut self, element: Element<'_>) -> Compiled<Action> {
        element.check()?;
        let Some(name) = element.xslt_name() else {
            let extensions = element.listed_namespaces("extension-element-prefixes")?;
            let is_extension = extensions.contains(&element.node.name().namespace);
            return if is_extension { self.fallback(element) } else { self.literal_element(element) };
        };
        match name {
            "apply-imports" => Ok(Action::ApplyImports),
            "apply-templates" => self.apply_templates(element),
            "call-template" => self.call_template(element),
            "choose" => self.choose(element),
            "for-each" => self.for_each(element),
            "if" => Ok(Action::Choose(vec![(
                Some(self.required_expression(element, "test")?),
                self.body(element)?,
            )])),
            "message" => {
                let terminates = element.flag("terminate")?.unwrap_or(false);
                Ok(Action::Message { body: self.body(element)?, terminates })
            }
            "variable" => self.binding(element),
            _ if element.is_from_the_future() => self.fallback(element),
            _ => self.constructor(element, name),
        }
    }

    fn binding(&mut self, element: Element<'_>) -> Compiled<Action> {
        let (name, definition) = (element.name()?, self.definition(element)?);
        if self.locals.contains(&name) && !element.is_forwards_compatible() {
            return Err(element.duplicate("the variable"));
        }
        let parameter = (element.xslt_name() == Some("param")).then(|| self.symbols.parameter(name.clone()));
        self.locals.push(name);
        Ok(Action::Bind { parameter, definition })
    }

    fn apply_templates(&mut self, element: Element<'_>) -> Compiled<Action> {
        let (sorts, arguments) =
            element.children()?.into_iter().partition(|child| child.xslt_name() == Some("sort"));
        let (selection, mode) = (self.selection(element, sorts)?, self.symbols.mode(element)?);
        Ok(Action::ApplyTemplates { selection, mode, arguments: self.arguments(arguments)? })
    }

    fn call_template(&mut self, element: Element<'_>) -> Compiled<Action> {
        let Some(template) = self.symbols.templates.get(&element.name()?) else {
            let name = element.required("name")?.to_owned();
            return Err(element.error(Kind::Undefined { what: "template", name }));
        };
        Ok(Action::CallTemplate { template: template.index, arguments: self.arguments(element.children()?)? })
    }

    fn for_each(&mut self, element: Element<'_>) -> Compiled<Action> {
        element.required("select")?;
        let (sorts, content) = element.split_leading("sort");
        Ok(Action::ForEach(self.selection(element, sorts)?, self.sequence(element, Vec::new(), content)?))
    }

    fn choose(&mut self, element: Element<'_>) -> Compiled<Action> {
        let (children, mut branches) = (element.children()?, Vec::new());
        if !children.iter().any(|child| child.xslt_name() == Some("when")) {
            return Err(element.error(Kind::EmptyChoice));
        }
        for &child in &children {
            let test = match child.xslt_name() {
                Some("when") => Some(self.required_expression(child, "test")?),
                Some("otherwise") if branches.len() + 1 == children.len() => None,
                _ => return Err(child.misplaced()),
            };
            child.check()?;
            branches.push((test, self.body(child)?));
        }
        Ok(Action::Choose(branches))
    }

    fn fallback(&mut self, element: Element<'_>) -> Compiled<Action> {
        let children = element.node.child_elements().map(|node| Element { node, ..element });
        let fallbacks = children.filter(|child| child.xslt_name() == Some("fallback"));
        Ok(Action::Fallback(fallbacks.map(|fallback| self.body(fallback)).collect::<Compiled<_>>()?))
    }

    fn selection(&mut self, element: Element<'_>, sorts: Vec<Element<'_>>) -> Compiled<Selection> {
        let select = self.optional_expression(element, "select")?.map_or(Select::Children, simplified);
        Ok(Selection {
            select,
            sorts: sorts.into_iter().map(|sort| self.sort(sort)).collect::<Compiled<_>>()?,
        })
    }

    fn sort(&mut self, element: Element<'_>) -> Compiled<Sort> {
        element.check()?;
        Ok(Sort {
            select: self.expression(element, element.optional("select").unwrap_or("."))?,
            data_type: self.optional_template(element, "data-type")?,
            order: self.optional_template(element, "order")?,
            case_order: self.optional_template(element, "case-order")?,
            has_language: self.optional_template(element, "lang")?.is_some(),
        })
    }

    fn arguments(&mut self, elements: Vec<Element<'_>>) -> Compiled<Vec<Argument>> {
        let mut arguments = Vec::<Argument>::new();
        for element in elements {
            if element.xslt_name() != Some("with-param") {
                return Err(element.misplaced());
            }
            element.check()?;
            let name = self.symbols.parameter(element.name()?);
            if arguments.iter().any(|&(earlier, _)| earlier == name) {
                return Err(element.duplicate("the parameter"));
            }
            arguments.push((name, self.definition(element)?));
        }
        Ok(arguments)
    }
}

fn simplified(select: Expression) -> Select {
    let path = |axis, test| Expr::Path(Start::Context, vec![Step { axis, test, predicates: Vec::new() }]);
    let both = [path(Axis::Child, NodeTest::Node), path(Axis::Attribute, NodeTest::AnyName)];
    match select.xpath.syntax() {
        children if *children == both[0] => Select::Children,
        Expr::Union(paths) if paths.len() == 2 && both.iter().all(|path| paths.contains(path)) => {
            Select::AttributesAndChildren
        }
        _ => Select::Expression(Box::new(select)),
    }
}
