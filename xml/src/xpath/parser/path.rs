//! Paths, steps and predicates.

use super::{Parsed, Parser, error};
use crate::lexical::Cursor;
use crate::xpath::SyntaxErrorKind;
use crate::xpath::ast::{Axis, Expr, NodeTest, Start, Step};

impl Parser<'_, '_> {
    pub(super) fn path(&mut self) -> Parsed<Expr> {
        match self.primary()? {
            Some(primary) => self.path_from(primary),
            None => self.location_path(),
        }
    }

    fn path_from(&mut self, mut expr: Expr) -> Parsed<Expr> {
        let predicates = self.predicates()?;
        if !predicates.is_empty() {
            expr = Expr::Filter(Box::new(expr), predicates);
        }
        let steps = self.further_steps(Vec::new())?;
        if !steps.is_empty() {
            expr = Expr::Path(Start::Expr(Box::new(expr)), steps);
        }
        Ok(expr)
    }

    fn location_path(&mut self) -> Parsed<Expr> {
        let (start, steps) = if self.eat_lone_slash() {
            (Start::Root, Vec::new())
        } else if self.cursor.rest.starts_with('/') {
            (Start::Root, self.further_steps(Vec::new())?)
        } else if starts_step(self.cursor) {
            let first = self.step()?;
            (Start::Context, self.further_steps(vec![first])?)
        } else {
            return Err(self.unexpected("an expression"));
        };
        Ok(Expr::Path(start, steps))
    }

    fn eat_lone_slash(&mut self) -> bool {
        let slash = self.token(|cursor| {
            (cursor.eat("/") && !cursor.eat("/")).then_some(())?;
            cursor.skip_space();
            (!starts_step(*cursor)).then_some(())
        });
        slash.is_some()
    }

    fn further_steps(&mut self, mut steps: Vec<Step>) -> Parsed<Vec<Step>> {
        loop {
            if self.eat("//") {
                steps.push(any_node_on(Axis::DescendantOrSelf));
            } else if !self.eat("/") {
                return Ok(steps);
            }
            steps.push(self.step()?);
        }
    }

    fn step(&mut self) -> Parsed<Step> {
        if self.eat("..") {
            return Ok(any_node_on(Axis::Parent));
        }
        if self.eat(".") {
            return Ok(any_node_on(Axis::Itself));
        }
        Ok(Step { axis: self.axis()?, test: self.node_test()?, predicates: self.predicates()? })
    }

    fn axis(&mut self) -> Parsed<Axis> {
        if self.eat("@") {
            return Ok(Axis::Attribute);
        }
        let offset = self.offset();
        let name = self.token(|cursor| {
            let name = cursor.ncname()?;
            cursor.skip_space();
            cursor.eat("::").then_some(name)
        });
        name.map_or(Ok(Axis::Child), |name| {
            Axis::named(name).ok_or_else(|| error(offset, SyntaxErrorKind::UnknownAxis(name.to_owned())))
        })
    }

    fn node_test(&mut self) -> Parsed<NodeTest> {
        let offset = self.offset();
        if self.eat("*") {
            return Ok(NodeTest::AnyName);
        }
        if let Some(prefix) = self.token(|cursor| cursor.ncname().filter(|_| cursor.eat(":*"))) {
            return Ok(NodeTest::AnyNameIn(self.namespace(offset, prefix)?.into()));
        }
        let Some(name) = self.token(Cursor::qname) else {
            return Err(self.unexpected("a name or a node test"));
        };
        let test = match name {
            ("", "node") if self.eat("(") => NodeTest::Node,
            ("", "text") if self.eat("(") => NodeTest::Text,
            ("", "comment") if self.eat("(") => NodeTest::Comment,
            ("", "processing-instruction") if self.eat("(") => {
                NodeTest::ProcessingInstruction(self.literal()?)
            }
            _ => return self.resolve(offset, name).map(NodeTest::Name),
        };
        self.expect(")", "`)`")?;
        Ok(test)
    }

    fn predicates(&mut self) -> Parsed<Vec<Expr>> {
        let mut predicates = Vec::new();
        while self.eat("[") {
            predicates.push(self.nested(Self::or)?);
            self.expect("]", "`]`")?;
        }
        Ok(predicates)
    }
}

fn starts_step(mut cursor: Cursor<'_>) -> bool {
    cursor.rest.starts_with(['.', '@', '*']) || cursor.ncname().is_some()
}

fn any_node_on(axis: Axis) -> Step {
    Step { axis, test: NodeTest::Node, predicates: Vec::new() }
}
