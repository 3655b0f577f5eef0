//! The examples and the awkward corners of the XPath 1.0 recommendation.

use millrace_xml::xpath::{EvaluationError, number_to_string, string_to_number};

use crate::support::{Variables, check, compile, parse};

const LIST: &str = "<r><a n='1'>x</a><a n='2'>y</a><b n='3'>w</b><a n='3'>z</a></r>";

#[test]
fn every_axis_selects_its_nodes() {
    check(
        "<r n='r'><a n='a'><b n='b'/></a><c n='c'><d n='d'/><e n='e'><f n='f'/></e><g n='g'/></c><h n='h'/></r>",
        &[
            ("//e/ancestor::*/@n", "r,c"),
            ("//e/ancestor-or-self::*/@n", "r,c,e"),
            ("//e/attribute::*", "e"),
            ("c/child::*/@n", "d,e,g"),
            ("c/descendant::*/@n", "d,e,f,g"),
            ("//e/descendant-or-self::*/@n", "e,f"),
            ("//e/following::*/@n", "g,h"),
            ("//d/following-sibling::*/@n", "e,g"),
            ("name(namespace::*)", "xml"),
            ("//e/parent::*/@n", "c"),
            ("//e/preceding::*/@n", "a,b,d"),
            ("//g/preceding-sibling::*/@n", "d,e"),
            ("//e/self::e/@n", "e"),
            ("//e/ancestor::*[1]/@n", "c"),
            ("(//e/ancestor::*)[1]/@n", "r"),
            ("//e/preceding::*[2]/@n", "b"),
            ("//e/preceding::*[last()]/@n", "a"),
            ("//e/@n/following::*/@n", "f,g,h"),
            ("//e/@n/preceding::*/@n", "a,b,d"),
            ("//e/@n/following-sibling::node() | //e/@n/preceding-sibling::node()", ""),
            ("//e/@n/self::*", ""),
            ("//e/@n/self::node()", "e"),
            ("//*[2]/@n", "c,e"),
            ("/descendant::*[2]/@n", "a"),
        ],
    );
}

#[test]
fn each_element_has_its_own_namespace_nodes() {
    check(
        "<r xmlns='urn:q' xmlns:x='urn:p' k='v'><x:a xmlns='' xmlns:x='urn:q'/><a/></r>",
        &[
            ("count(//namespace::*)", "8"),
            ("*/namespace::x", "urn:q,urn:p"),
            ("name(*[2]/namespace::x/..)", "a"),
            ("(@k | namespace::x)[1]", "urn:p"),
            ("count(namespace::x/following::*)", "2"),
            ("count(namespace::x/node() | namespace::x/@* | /namespace::*)", "0"),
            ("count(@*)", "1"),
            ("count(a)", "0"),
            ("count(q:*)", "2"),
            ("concat(name(*), ' ', local-name(*), ' ', namespace-uri(*))", "x:a a urn:q"),
        ],
    );
}

#[test]
fn node_tests_tell_kinds_apart() {
    check(
        "<r>t<!--c--><?one 1?><?two 2?><text>e</text></r>",
        &[
            ("text()", "t"),
            ("text", "e"),
            ("comment ( )", "c"),
            ("processing-instruction()", "1,2"),
            ("processing-instruction('two')", "2"),
            ("name(processing-instruction())", "one"),
            ("one", ""),
            ("string()", "te"),
        ],
    );
}

#[test]
fn a_predicate_is_a_position_only_if_it_is_a_number() {
    for nodes in ["a", "*[self::a]", "(a)"] {
        for (predicates, expected) in [
            ("[$two]", "y"),
            ("[$text]", "x,y,z"),
            ("[$empty]", ""),
            ("[position() = $text]", "y"),
            ("[$two + 1 = position()]", "z"),
            ("[position() = $yes]", "x,y,z"),
            ("[position() = $top/a/@n[. != 2]]", "x,z"),
            ("[position() = $top/b/@n]", "z"),
            ("[position() = $top/missing]", ""),
            ("[position() = @n]", "x,y,z"),
            ("[p:first(2)]", "y"),
            ("[0]", ""),
            ("[0 div 0]", ""),
            ("[1 div 0]", ""),
            ("[last()]", "z"),
            ("[last() - 1]", "y"),
            ("[2][last()]", "y"),
            ("[@n > 1][1]", "y"),
            ("[1][@n > 1]", ""),
            ("[@n = '3'][1]", "z"),
            ("[position() > 1][position() < last()]", "y"),
        ] {
            check(LIST, &[(&format!("{nodes}{predicates}"), expected)]);
        }
    }
}

#[test]
fn comparisons_convert_by_the_types_of_both_sides() {
    let holding = [
        "a = 'y'",
        "a != a",
        "a/@n = b/@n",
        "a/@n < a/@n",
        "2 < a/@n",
        "a/@n >= '3'",
        "$children = 'w'",
        "missing = false()",
        "a > false()",
        "'false' = true()",
        "'1.0' = 1",
        "'10' > '9'",
        "0 div 0 != 0 div 0",
        "1 = 2 = 0",
        "3 > 2 > 0",
        "true() > 0.5",
    ];
    let failing = [
        "b != b",
        "a = b",
        "a != missing",
        "missing = missing",
        "a/@n > b/@n",
        "a < a",
        "'1.0' = '1'",
        "'a' <= 'a'",
        "0 div 0 = 0 div 0",
        "3 > 2 > 1",
        "3 < $children",
    ];
    check(LIST, &holding.map(|source| (source, "true")));
    check(LIST, &failing.map(|source| (source, "false")));
}

#[test]
fn operators_are_told_from_names_by_their_place() {
    check(
        "<r><div>6</div><mod>4</mod><a-b>1</a-b><or>0</or></r>",
        &[
            ("div div div", "1"),
            ("div mod mod", "2"),
            ("* * *", "36"),
            ("a-b -a-b", "0"),
            ("or or or", "true"),
            ("1 + 2 * 3 - -.5", "7.5"),
            ("8 div 2 div 2.", "2"),
            ("- - div", "6"),
            ("-mod|div", "-6"),
            ("child :: div", "6"),
            ("count(/ | /)", "1"),
        ],
    );
}

#[test]
fn string_functions_count_characters() {
    check(
        "<r> a \n b </r>",
        &[
            ("substring('12345', 1.5, 2.6)", "234"),
            ("substring('12345', 0, 3)", "12"),
            ("substring('12345', 0 div 0, 3)", ""),
            ("substring('12345', 1, 0 div 0)", ""),
            ("substring('12345', -42, 1 div 0)", "12345"),
            ("substring('12345', -1 div 0, 1 div 0)", ""),
            ("substring('12345', -1 div 0)", "12345"),
            ("substring('ä😀c', 2, 1)", "😀"),
            ("string-length('ä😀c')", "3"),
            ("substring-before('1999/04/01', '/')", "1999"),
            ("substring-after('1999/04/01', '19')", "99/04/01"),
            ("substring-after('abc', '')", "abc"),
            ("substring-before('abc', 'x')", ""),
            ("translate('--aaa--', 'abc-', 'ABC')", "AAA"),
            ("translate('aä', 'aaä', 'xyz')", "xz"),
            ("normalize-space()", "a b"),
            ("normalize-space(' \u{A0}a ')", "\u{A0}a"),
            ("normalize-space('  ')", ""),
        ],
    );
}

#[test]
fn arithmetic_follows_ieee_754() {
    check(
        LIST,
        &[
            ("5 mod -2", "1"),
            ("-5 mod 2", "-1"),
            ("round(2.5)", "3"),
            ("round(-2.5)", "-2"),
            ("round(0.49999999999999994)", "0"),
            ("1 div round(-0.5)", "-Infinity"),
            ("round(1 div 0)", "Infinity"),
            ("round(0 div 0)", "NaN"),
            ("floor(-1.5) + ceiling(1.5)", "0"),
            ("sum(*/@n)", "9"),
            ("sum(a)", "NaN"),
            ("1 div sum(missing)", "Infinity"),
        ],
    );
}

#[test]
fn numbers_are_written_and_read_without_exponents() {
    assert_eq!(number_to_string(1e21), "1000000000000000000000");
    assert_eq!(number_to_string(-1e-7), "-0.0000001");
    assert_eq!(number_to_string(0.1 + 0.2), "0.30000000000000004");
    assert_eq!([" -1.5\n", ".5", "5."].map(string_to_number), [-1.5, 0.5, 5.0]);
    for text in ["", ".", "-", "- 1", "1.2.3", "0x10", "\u{A0}1"] {
        assert!(string_to_number(text).is_nan(), "{text}");
    }
}

#[test]
fn an_error_arises_only_from_what_is_evaluated() {
    let document = parse(LIST);
    let variables = Variables(document.root_element().unwrap());
    let run = |source| compile(source).boolean(&variables, None);
    for source in ["a", "/", "position()", "last()", "string()", "lang('en')", "id('a')"] {
        assert_eq!(run(source), Err(EvaluationError::NoContext), "{source}");
    }
    assert_eq!(run("$two/a"), Err(EvaluationError::NotANodeSet("number")));
    assert_eq!(run("count('a')"), Err(EvaluationError::NotANodeSet("string")));
    assert_eq!(run("$top/a[$unset]"), Err(EvaluationError::UndefinedVariable(6)));
    assert_eq!(run("$top/missing[$unset]"), Ok(false));
    assert_eq!(run("$top/a[/r] or $unset"), Ok(true));
}

#[test]
fn an_absolute_path_in_a_predicate_stays_in_the_tree_of_its_node() {
    let (here, there) = (parse("<r><a>1</a></r>"), parse("<s><a>2</a></s>"));
    let xpath = compile("string((. | $top)/*/a[/s]) + 10 * (. | $top)/*/a[/r]");
    let sum = xpath.number(&Variables(there.root()), Some(here.root()));
    assert_eq!(sum, Ok(12.0));
}
