//! What an expression costs, counted in nodes and allocations.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::iter;

use millrace_xml::{Name, Node, NodeKind, QName};

use crate::support::{Plain, VISITS, Variables, compile, parse};

fn visits(items: usize, source: &str) -> usize {
    let item = "<item><name>x</name><price>5</price></item>";
    let document = parse(&format!("<r>{}</r>", item.repeat(items)));
    let (root, xpath) = (Plain(document.root()), compile(source));
    VISITS.set(0);
    let result = xpath.evaluate(&Variables(root), Some(root));
    assert!(result.is_ok_and(|value| value.to_boolean()), "{source}");
    VISITS.get()
}

#[test]
fn a_predicate_that_converts_several_nodes_is_linear() {
    let source = "//item[contains(*, 'x')]";
    assert_eq!(visits(1000, source) - 1, 10 * (visits(100, source) - 1));
}

#[test]
fn what_is_the_same_for_every_node_is_evaluated_once() {
    for source in ["//item[price < sum(//price)]", "//item[name = $top//name]", "//name[1]"] {
        assert!(visits(1000, source) <= 10 * visits(100, source), "{source}");
    }
}

#[test]
fn a_test_stops_at_the_first_node_that_decides_it() {
    for source in ["boolean(//price)", "r/item/name = 'x'", "string(r/item/price)", "(//item)[2]"] {
        assert_eq!(visits(1000, source), visits(10, source), "{source}");
    }
}

#[test]
fn paths_that_meet_again_do_not_multiply() {
    let source = format!("count(r{})", "/item/..".repeat(7));
    assert_eq!(visits(10, &source), 71);
}

#[test]
fn routing_conditions_allocate_nothing() {
    let record = "<Record><Val key='Type'>text/html</Val><Val key='Size'>2048</Val></Record>";
    let document = parse(&format!("<r xmlns='urn:p'>{}</r>", record.repeat(3)));
    let variables = Variables(document.root_element().unwrap());
    for source in [
        "$top/p:Record[position() = $two]/p:Val[@key = 'Type'] = 'text/html'",
        "$top/p:Record[$two]/p:Val[@key = 'Size'] < 1024 or count($top/p:Record) > $text",
        "starts-with(normalize-space($top/p:Record[last()]/p:Val), 'text/')",
        "$top//p:Val[@key != $text and . > 2000]",
    ] {
        let xpath = compile(source);
        let run = || assert_eq!(xpath.boolean(&variables, None), Ok(true), "{source}");
        assert_eq!(allocation_counter::measure(run).count_total, 0, "{source}");
    }
}

/// A node with a million children that can be reached by the short cuts alone.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Wide(usize);

impl<'a> Node<'a> for Wide {
    fn kind(self) -> NodeKind {
        NodeKind::Element
    }

    fn name(self) -> Name<'a> {
        Name::default()
    }

    fn parent(self) -> Option<Self> {
        None
    }

    fn children(self) -> impl Iterator<Item = Self> {
        iter::from_fn(|| panic!("scanned the children"))
    }

    fn attributes(self) -> impl Iterator<Item = Self> {
        iter::empty()
    }

    fn namespaces(self) -> impl Iterator<Item = Self> {
        iter::empty()
    }

    fn string_value(self) -> Cow<'a, str> {
        panic!("read a number through its text")
    }

    fn document_order(self, _: Self) -> Ordering {
        panic!("sorted nodes that were in order")
    }

    fn number_value(self) -> f64 {
        self.0 as f64
    }

    fn nth_child(self, _: &QName, index: usize) -> Option<Self> {
        Some(Self(index + 1))
    }

    fn count_children(self, _: &QName) -> usize {
        1_000_000
    }

    fn children_where(self, _: &QName, _: &QName, value: &str) -> impl Iterator<Item = Self> {
        value.split(' ').flat_map(str::parse).map(Self)
    }
}

#[test]
fn indices_counts_and_keys_go_through_the_short_cuts() {
    for (source, expected) in [
        ("$top/a[7]", 7.0),
        ("$top/a[$two]", 2.0),
        ("$top/a[position() = $text]", 2.0),
        ("$top/a[$two * 3 = position()]", 6.0),
        ("$top/a[position() = $top/b[5]]", 5.0),
        ("$top/a[3][. > 2]", 3.0),
        ("$top/a[last()]", 1e6),
        ("$top/a[position() = last()]", 1e6),
        ("count($top/a[1]/b)", 1e6),
        ("sum($top/a[$two]/b[@key = '3 4'])", 7.0),
        ("$top/b['3 4' = @key][2]", 4.0),
        ("$top/b[@key = '3 4'] < 4", 1.0),
    ] {
        let number = compile(source).number(&Variables(Wide(0)), None);
        assert_eq!(number, Ok(expected), "{source}");
    }
}
