//! From source to [`Expr`], by recursive descent.
//!
//! There is no separate lexer: whether `*` or `div` is an operator follows from where it stands.

mod path;

use std::ops::RangeInclusive;

use super::ast::{Comparison, Expr, Function, Operator};
use super::{Resolver, SyntaxError, SyntaxErrorKind, string_to_number};
use crate::lexical::Cursor;
use crate::{Name, QName, XML_NAMESPACE};

/// Parentheses, predicates, arguments and signs count. Planning and evaluation recurse as deep.
const MAX_NESTING: usize = 128;

/// The error is boxed to keep the frames of the recursion small.
type Parsed<T> = Result<T, Box<SyntaxError>>;

pub(super) fn parse(source: &str, resolver: &mut dyn Resolver) -> Result<Expr, SyntaxError> {
    let mut parser = Parser { length: source.len(), cursor: Cursor::new(source), resolver, nesting: 0 };
    parser.whole().map_err(|error| *error)
}

struct Parser<'s, 'r> {
    length: usize,
    /// Always at the start of a token: whatever reads one also passes the space after it.
    cursor: Cursor<'s>,
    resolver: &'r mut dyn Resolver,
    nesting: usize,
}

impl<'s> Parser<'s, '_> {
    fn whole(&mut self) -> Parsed<Expr> {
        self.cursor.skip_space();
        let expr = self.or()?;
        match self.cursor.rest {
            "" => Ok(expr),
            _ => Err(self.unexpected("an operator")),
        }
    }

    fn nested(&mut self, rule: fn(&mut Self) -> Parsed<Expr>) -> Parsed<Expr> {
        if self.nesting == MAX_NESTING {
            return Err(error(self.offset(), SyntaxErrorKind::TooDeep(MAX_NESTING)));
        }
        self.nesting += 1;
        let expr = rule(self);
        self.nesting -= 1;
        expr
    }

    fn or(&mut self) -> Parsed<Expr> {
        self.list("or", Self::and, Expr::Or)
    }

    fn and(&mut self) -> Parsed<Expr> {
        self.list("and", Self::equality, Expr::And)
    }

    fn equality(&mut self) -> Parsed<Expr> {
        let operators = &[("=", Comparison::Equal), ("!=", Comparison::NotEqual)];
        self.chain(operators, Self::relational, Expr::Compare)
    }

    fn relational(&mut self) -> Parsed<Expr> {
        let operators = &[
            ("<=", Comparison::LessOrEqual),
            ("<", Comparison::Less),
            (">=", Comparison::GreaterOrEqual),
            (">", Comparison::Greater),
        ];
        self.chain(operators, Self::additive, Expr::Compare)
    }

    fn additive(&mut self) -> Parsed<Expr> {
        let operators = &[("+", Operator::Add), ("-", Operator::Subtract)];
        self.chain(operators, Self::multiplicative, Expr::Arithmetic)
    }

    fn multiplicative(&mut self) -> Parsed<Expr> {
        let operators = &[("*", Operator::Multiply), ("div", Operator::Divide), ("mod", Operator::Modulo)];
        self.chain(operators, Self::unary, Expr::Arithmetic)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        if self.eat("-") {
            return Ok(Expr::Negate(Box::new(self.nested(Self::unary)?)));
        }
        self.list("|", Self::path, Expr::Union)
    }

    fn list(
        &mut self,
        operator: &str,
        operand: fn(&mut Self) -> Parsed<Expr>,
        join: fn(Vec<Expr>) -> Expr,
    ) -> Parsed<Expr> {
        let mut operands = vec![operand(self)?];
        while self.eat_operator(operator) {
            operands.push(operand(self)?);
        }
        Ok(match operands.len() {
            1 => operands.remove(0),
            _ => join(operands),
        })
    }

    fn chain<O: Copy>(
        &mut self,
        operators: &[(&str, O)],
        operand: fn(&mut Self) -> Parsed<Expr>,
        join: impl Fn(Box<Expr>, Vec<(O, Expr)>) -> Expr,
    ) -> Parsed<Expr> {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some(&(_, operator)) = operators.iter().find(|(text, _)| self.eat_operator(text)) {
            rest.push((operator, operand(self)?));
        }
        Ok(if rest.is_empty() { first } else { join(Box::new(first), rest) })
    }

    /// Gives nothing, and reads nothing, where a location path starts instead.
    fn primary(&mut self) -> Parsed<Option<Expr>> {
        if self.eat("(") {
            let expr = self.nested(Self::or)?;
            self.expect(")", "`)`")?;
            return Ok(Some(expr));
        }
        let offset = self.offset();
        if let Some(name) = self.function_name() {
            let arguments = self.arguments()?;
            return self.function(offset, name, arguments).map(Some);
        }
        if self.cursor.eat("$") {
            return self.variable(offset).map(Some);
        }
        let literal = self.literal()?.map(Expr::Literal);
        Ok(literal.or_else(|| self.number().map(Expr::Number)))
    }

    fn literal(&mut self) -> Parsed<Option<String>> {
        match self.token(Cursor::quoted) {
            None if self.cursor.rest.starts_with(['"', '\'']) => {
                Err(error(self.offset(), SyntaxErrorKind::UnclosedLiteral))
            }
            literal => Ok(literal.map(str::to_owned)),
        }
    }

    fn number(&mut self) -> Option<f64> {
        self.token(|cursor| {
            let start = cursor.rest;
            cursor.take_while(|character| character.is_ascii_digit());
            if cursor.eat(".") {
                cursor.take_while(|character| character.is_ascii_digit());
            }
            let text = &start[..start.len() - cursor.rest.len()];
            Some(string_to_number(text)).filter(|number| !number.is_nan())
        })
    }

    fn variable(&mut self, offset: usize) -> Parsed<Expr> {
        let Some(written) = self.token(Cursor::qname) else {
            return Err(self.unexpected("a variable's name right after `$`"));
        };
        let name = self.resolve(offset, written)?;
        let variable = self.resolver.variable(&name).map(Expr::Variable);
        variable.ok_or_else(|| error(offset, SyntaxErrorKind::UnknownVariable(spell(written))))
    }

    /// Reads up to and including the `(`.
    fn function_name(&mut self) -> Option<(&'s str, &'s str)> {
        self.token(|cursor| {
            let name = cursor.qname()?;
            cursor.skip_space();
            let is_node_test = matches!(name, ("", "node" | "text" | "comment" | "processing-instruction"));
            (!is_node_test && cursor.eat("(")).then_some(name)
        })
    }

    fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        let mut arguments = Vec::new();
        while !self.eat(")") {
            if !arguments.is_empty() {
                self.expect(",", "`,` or `)`")?;
            }
            arguments.push(self.nested(Self::or)?);
        }
        Ok(arguments)
    }

    fn function(&mut self, offset: usize, written: (&str, &str), mut arguments: Vec<Expr>) -> Parsed<Expr> {
        let name = self.resolve(offset, written)?;
        let kind = match Function::named(&name.local).filter(|_| name.namespace.is_empty()) {
            Some((function, arity)) if arity.contains(&arguments.len()) => {
                return Ok(Expr::Function(function, arguments));
            }
            Some((_, arity)) => SyntaxErrorKind::WrongArity {
                function: name.local,
                expected: describe(arity),
                found: arguments.len(),
            },
            None => match self.resolver.function(&name, arguments.len()) {
                Some(function) => {
                    let implied = self.resolver.implied_argument(function);
                    arguments.extend(implied.map(|start| Expr::Path(start, Vec::new())));
                    return Ok(Expr::Extension(function, arguments));
                }
                None => SyntaxErrorKind::UnknownFunction { name: spell(written), arguments: arguments.len() },
            },
        };
        Err(error(offset, kind))
    }

    fn resolve(&self, offset: usize, (prefix, local): (&str, &str)) -> Parsed<QName> {
        Ok(QName::new(self.namespace(offset, prefix)?, local))
    }

    fn namespace(&self, offset: usize, prefix: &str) -> Parsed<&str> {
        let namespace = match prefix {
            "" => Some(""),
            "xml" => Some(XML_NAMESPACE),
            _ => self.resolver.namespace(prefix),
        };
        namespace.ok_or_else(|| error(offset, SyntaxErrorKind::UnboundPrefix(prefix.to_owned())))
    }

    /// Moves on only if `read` finds something.
    fn token<T>(&mut self, read: impl FnOnce(&mut Cursor<'s>) -> Option<T>) -> Option<T> {
        let mut ahead = self.cursor;
        let token = read(&mut ahead)?;
        ahead.skip_space();
        self.cursor = ahead;
        Some(token)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.token(|cursor| cursor.eat(symbol).then_some(())).is_some()
    }

    /// An operator that is a word must not be the start of a longer name.
    fn eat_operator(&mut self, operator: &str) -> bool {
        let mut ahead = self.cursor;
        ahead.ncname().is_none_or(|word| word == operator) && self.eat(operator)
    }

    fn expect(&mut self, symbol: &str, expected: &'static str) -> Parsed<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(expected)) }
    }

    fn unexpected(&self, expected: &'static str) -> Box<SyntaxError> {
        let mut ahead = self.cursor;
        let word = ahead.ncname().map(String::from);
        let kind = match word.or_else(|| ahead.rest.chars().next().map(String::from)) {
            Some(found) => SyntaxErrorKind::Unexpected { expected, found },
            None => SyntaxErrorKind::UnexpectedEnd { expected },
        };
        error(self.offset(), kind)
    }

    fn offset(&self) -> usize {
        self.length - self.cursor.rest.len()
    }
}

fn error(offset: usize, kind: SyntaxErrorKind) -> Box<SyntaxError> {
    Box::new(SyntaxError { kind, offset })
}

fn spell((prefix, local): (&str, &str)) -> String {
    let namespace = "";
    Name { namespace, prefix, local }.to_string()
}

fn describe(arity: RangeInclusive<usize>) -> String {
    match arity.into_inner() {
        (least, usize::MAX) => format!("at least {least}"),
        (least, most) if least == most => least.to_string(),
        (least, most) => format!("{least} or {most}"),
    }
}
