//! Expressions and attribute value templates.

use super::element::Element;
use super::{Compiled, Compiler};
use crate::QName;
use crate::lexical::Cursor;
use crate::xpath::ast::{Expr, Start};
use crate::xpath::{Resolver, SyntaxError, XPath};
use crate::xslt::function::Function;
use crate::xslt::instruction::{Expression, ValueTemplate};
use crate::xslt::program::Slot;
use crate::xslt::{StylesheetError, StylesheetErrorKind as Kind, TransformErrorKind};

/// What names mean at one element.
pub(super) struct Names<'c, 'd> {
    pub compiler: &'c mut Compiler,
    pub element: Element<'d>,
    /// Whether a local variable or `current()` has been asked for.
    pub is_variable: bool,
}

impl Names<'_, '_> {
    pub fn planned(&mut self, syntax: Expr) -> Expression {
        Expression { xpath: XPath::from_syntax(syntax, self), place: self.element.place() }
    }

    pub fn refusal(&self, source: &str, cause: SyntaxError) -> StylesheetError {
        self.element.error(Kind::Expression { expression: source.to_owned(), cause: Box::new(cause) })
    }

    pub fn called(&self, function: u32) -> &Function {
        &self.compiler.program.calls[function as usize].0
    }

    fn call(&mut self, function: Function) -> u32 {
        let calls = &mut self.compiler.program.calls;
        calls.push((function, self.element.place()));
        calls.len() as u32 - 1
    }
}

impl Resolver for Names<'_, '_> {
    fn namespace(&self, prefix: &str) -> Option<&str> {
        self.element.node.lookup_namespace(prefix)
    }

    fn variable(&mut self, name: &QName) -> Option<u32> {
        let local = self.compiler.locals.iter().rev().position(|local| local == name).map(Slot::Local);
        self.is_variable |= local.is_some();
        let global = || self.compiler.symbols.globals.get(name).map(|global| Slot::Global(global.index));
        local.or_else(global).map(Slot::to_number)
    }

    fn function(&mut self, name: &QName, arguments: usize) -> Option<u32> {
        let function = match Function::named(name.as_name()) {
            Some((function, arity)) if arity.contains(&arguments) => function,
            _ if name.namespace.is_empty() && !self.element.is_forwards_compatible() => return None,
            _ => Function::Failing(Box::new(TransformErrorKind::UnavailableFunction(name.clone()))),
        };
        self.is_variable |= matches!(function, Function::Current);
        Some(self.call(function))
    }

    fn implied_argument(&self, function: u32) -> Option<Start> {
        match self.called(function) {
            Function::GenerateId => Some(Start::Context),
            Function::Key | Function::UnparsedEntityUri => Some(Start::Root),
            _ => None,
        }
    }

    fn is_selection(&self, function: u32) -> bool {
        matches!(self.called(function), Function::Key)
    }
}

impl Compiler {
    pub(super) fn names<'d>(&mut self, element: Element<'d>) -> Names<'_, 'd> {
        Names { compiler: self, element, is_variable: false }
    }

    pub(super) fn expression(&mut self, element: Element<'_>, source: &str) -> Compiled<Expression> {
        let mut names = self.names(element);
        match XPath::compile(source, &mut names) {
            Ok(xpath) => Ok(Expression { xpath, place: element.place() }),
            Err(cause) if element.is_forwards_compatible() => {
                let failing =
                    names.call(Function::Failing(Box::new(TransformErrorKind::Syntax(Box::new(cause)))));
                Ok(names.planned(Expr::Extension(failing, Vec::new())))
            }
            Err(cause) => Err(names.refusal(source, cause)),
        }
    }

    pub(super) fn required_expression(
        &mut self,
        element: Element<'_>,
        attribute: &'static str,
    ) -> Compiled<Expression> {
        self.expression(element, element.required(attribute)?)
    }

    pub(super) fn optional_expression(
        &mut self,
        element: Element<'_>,
        attribute: &str,
    ) -> Compiled<Option<Expression>> {
        element.optional(attribute).map(|source| self.expression(element, source)).transpose()
    }

    pub(super) fn optional_template(
        &mut self,
        element: Element<'_>,
        attribute: &str,
    ) -> Compiled<Option<ValueTemplate>> {
        element.optional(attribute).map(|source| self.value_template(element, source)).transpose()
    }

    pub(super) fn value_template(&mut self, element: Element<'_>, source: &str) -> Compiled<ValueTemplate> {
        let (mut cursor, mut parts) = (Cursor::new(source), Vec::new());
        loop {
            let text = plain_text(&mut cursor);
            if !text.is_empty() {
                parts.push(ValueTemplate::Text(text));
            }
            if cursor.rest.is_empty() {
                return Ok(match parts.len() {
                    0 => ValueTemplate::Text(String::new()),
                    1 => parts.remove(0),
                    _ => ValueTemplate::Parts(parts),
                });
            }
            let inner = in_braces(&mut cursor)
                .ok_or_else(|| element.error(Kind::UnpairedBrace(source.to_owned())))?;
            parts.push(ValueTemplate::Expression(Box::new(self.expression(element, inner)?)));
        }
    }
}

/// Up to a brace that is not doubled.
fn plain_text(cursor: &mut Cursor<'_>) -> String {
    let mut text = String::new();
    loop {
        text.push_str(cursor.take_while(|character| !matches!(character, '{' | '}')));
        match ["{{", "}}"].into_iter().find(|doubled| cursor.eat(doubled)) {
            Some(doubled) => text.push_str(&doubled[1..]),
            None => return text,
        }
    }
}

/// A brace in a string does not end the expression.
fn in_braces<'s>(cursor: &mut Cursor<'s>) -> Option<&'s str> {
    let start = cursor.eat("{").then_some(cursor.rest)?;
    loop {
        cursor.take_while(|character| !matches!(character, '}' | '"' | '\''));
        if cursor.quoted().is_none() {
            let inner = &start[..start.len() - cursor.rest.len()];
            return cursor.eat("}").then_some(inner);
        }
    }
}
