//! Syntax trees, syntax errors, and expressions of unreasonable size.

use millrace_xml::QName;
use millrace_xml::xpath::ast::{Axis, Expr, NodeTest, Start, Step};
use millrace_xml::xpath::{SyntaxErrorKind, XPath};

use crate::support::{Names, compile, evaluate, on_small_stack};

#[test]
fn the_syntax_tree_spells_abbreviations_out() {
    let step = |axis, test, predicates| Step { axis, test, predicates };
    let expected = Expr::Path(
        Start::Expr(Box::new(Expr::Variable(0))),
        vec![
            step(Axis::DescendantOrSelf, NodeTest::Node, vec![]),
            step(Axis::Child, NodeTest::Name(QName::new("urn:p", "a")), vec![Expr::Number(1.0)]),
            step(Axis::Parent, NodeTest::Node, vec![]),
            step(Axis::Attribute, NodeTest::AnyName, vec![]),
        ],
    );
    assert_eq!(*compile("$top//p:a[(1)]/../@*").syntax(), expected);
}

#[test]
fn errors_say_what_is_wrong_and_where() {
    for (source, offset, message) in [
        ("", 0, "expected an expression, but the expression ends"),
        ("a[1", 3, "expected `]`, but the expression ends"),
        ("a/", 2, "expected a name or a node test, but the expression ends"),
        ("a order", 2, "expected an operator, but found `order`"),
        ("1e3", 1, "expected an operator, but found `e3`"),
        ("a == b", 3, "expected an expression, but found `=`"),
        ("not(a,)", 6, "expected an expression, but found `)`"),
        (".[1]", 1, "expected an operator, but found `[`"),
        ("a = 'b", 4, "this string never ends; add its closing quote"),
        ("1 + $in.part", 4, "there is no variable `$in.part` here"),
        ("up::a", 0, "`up` is not an axis of XPath 1.0"),
        ("p:not(1)", 0, "there is no function `p:not` that takes 1 argument(s)"),
        (" substring('a')", 1, "`substring` takes 2 or 3 argument(s), not 1"),
    ] {
        let error = XPath::compile(source, &mut Names).unwrap_err();
        assert_eq!((error.offset, &*error.to_string()), (offset, message));
    }
}

fn nest(open: &str, close: &str, depth: usize) -> String {
    format!("{}1{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for (open, close) in [("(", ")"), ("a[", "]"), ("not(", ")"), ("-", "")] {
        for depth in [129, 5000] {
            let result = on_small_stack(|| XPath::compile(&nest(open, close, depth), &mut Names));
            assert_eq!(result.unwrap_err().kind, SyntaxErrorKind::TooDeep(128));
        }
    }
}

#[test]
fn nesting_up_to_the_limit_fits_a_small_stack() {
    let many_steps = format!("{}self::*[", "self::*/".repeat(15));
    for open in ["self::*[", &many_steps, "0 or 1 and 1 = 0 < 1 + 0 * x | self::*["] {
        let source = nest(open, "]", 128);
        let value = on_small_stack(|| {
            assert_eq!(compile(&source).clone().syntax(), compile(&source).syntax());
            evaluate("<r>7</r>", &format!("{source} = true()"))
        });
        assert_eq!(value, "true", "{open}");
    }
}

#[test]
fn fifty_thousand_terms_fit_a_small_stack() {
    for (first, next, expected) in [
        ("1", " + 1", "50001"),
        ("a", " | a", "x"),
        ("0", " or 0", "false"),
        ("1", " = 1", "true"),
        ("a", "/../a", "x"),
        ("a", "/self::a", "x"),
        ("a", "[1]", "x"),
    ] {
        let source = first.to_owned() + &next.repeat(50_000);
        assert_eq!(on_small_stack(|| evaluate("<r><a>x</a></r>", &source)), expected);
    }
}
