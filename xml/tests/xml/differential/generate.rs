//! Random documents and expressions.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

/// No text has a reference in it, at which sxd-document would split the node.
pub fn document() -> impl Strategy<Value = String> {
    let leaf = select(&["1", "2", "x", " x y ", "2.5", "<!--1-->", "<?t 2?>", "<a/>", "<b>3</b>"][..]);
    let content = leaf.prop_map(String::from).prop_recursive(4, 40, 4, |child| {
        let name = select(&["a", "a", "b", "p:a"][..]);
        let attribute = select(&["", " n='1'", " n='2'", " n='x'", " p:n='1'"][..]);
        (name, attribute, vec(child, 1..5)).prop_map(|(name, attribute, children)| {
            format!("<{name}{attribute}>{}</{name}>", children.concat())
        })
    });
    vec(content, 2..6).prop_map(|children| format!("<a xmlns:p='urn:p'>{}</a>", children.concat()))
}

/// One meaning in two spellings. Where sxd-xpath is known to be wrong, it gets a longer form that
/// the specification makes equal.
#[derive(Clone, Debug)]
pub struct Expression {
    pub ours: String,
    pub theirs: String,
}

type Expressions = BoxedStrategy<Expression>;

fn fill((ours, theirs): (&str, &str), parts: &[Expression]) -> Expression {
    let (mut ours, mut theirs) = (ours.to_owned(), theirs.to_owned());
    for (hole, part) in ["#0", "#1", "#2"].into_iter().zip(parts) {
        ours = ours.replace(hole, &part.ours);
        theirs = theirs.replace(hole, &part.theirs);
    }
    Expression { ours, theirs }
}

/// Fills the holes `#0`, `#1` and `#2`. A template may give sxd-xpath's spelling after `~`.
fn one_of(templates: &'static [&'static str], parts: &[&Expressions]) -> Expressions {
    let parts = Vec::from_iter(parts.iter().copied().cloned());
    (select(templates), parts)
        .prop_map(|(template, parts)| {
            fill(template.split_once(" ~ ").unwrap_or((template, template)), &parts)
        })
        .boxed()
}

pub fn expression() -> Expressions {
    let typed = Typed::leaves().deeper().deeper();
    prop_oneof![4 => typed.nodes, 1 => typed.boolean, 1 => typed.number, 1 => typed.string].boxed()
}

struct Typed {
    nodes: Expressions,
    boolean: Expressions,
    number: Expressions,
    string: Expressions,
}

impl Typed {
    fn leaves() -> Self {
        Self {
            nodes: one_of(&[".", "*", "a", "//a", "//*", "//node()", "$top", "$children"], &[]),
            boolean: one_of(&["true()", "$yes", "boolean(@n)", "position() < last()"], &[]),
            number: one_of(&["1", "2", "$two", "position()", "last()"], &[]),
            string: one_of(&["'1'", "'x'", "$text", "string()", "local-name()"], &[]),
        }
    }

    fn deeper(&self) -> Self {
        let (step, predicate) = (self.step(), self.predicate());
        let nodes = prop_oneof![
            3 => one_of(&["#0/#1", "#0//#1", "#0/#1/#2", "#1", "//#1", "//#1/#2"], &[&self.nodes, &step, &step]),
            1 => one_of(&["(#0 | #1)", "(#0)#2", "(#0 | #1)#2"], &[&self.nodes, &self.nodes, &predicate]),
        ]
        .boxed();
        Self {
            boolean: self.booleans(&nodes),
            number: self.numbers(&nodes),
            string: self.strings(&nodes),
            nodes,
        }
    }

    fn step(&self) -> Expressions {
        let axis = one_of(
            &[
                "",
                "",
                "",
                "",
                "ancestor::",
                "ancestor-or-self::",
                "descendant::",
                "descendant-or-self::",
                "following::",
                "following-sibling::",
                "parent::",
                "preceding::",
                "preceding-sibling::",
                "self::",
            ],
            &[],
        );
        let test = one_of(
            &[
                "a",
                "a",
                "b",
                "*",
                "*",
                "p:a",
                "p:*",
                "node()",
                "node()",
                "text()",
                "comment()",
                "processing-instruction()",
            ],
            &[],
        );
        let predicate = self.predicate();
        let predicates = one_of(&["", "", "#0", "#0", "#0#1"], &[&predicate, &predicate]);
        one_of(&["#0#1#2"], &[&axis, &test, &predicates])
    }

    fn predicate(&self) -> Expressions {
        one_of(
            &[
                "[#0]",
                "[#1]",
                "[floor(#2)]",
                "[position() = #2]",
                "[1]",
                "[last()]",
                "[$two]",
                "[$text = position()]",
                "[@n = '1']",
                "[@p:n]",
            ],
            &[&self.nodes, &self.boolean, &self.number],
        )
    }

    fn booleans(&self, nodes: &Expressions) -> Expressions {
        prop_oneof![
            one_of(&["(#0 or #1)", "(#0 and #1)", "not(#0)", "(#0 = #1)"], &[&self.boolean, &self.boolean]),
            one_of(&["(#0 < #1)", "(#0 >= #1)", "(#0 != #1)"], &[&self.number, &self.number]),
            one_of(&["contains(#0, #1)", "starts-with(#0, #1)", "(#0 = #1)"], &[&self.string, &self.string]),
            one_of(
                &[
                    "boolean(#0)",
                    "(#0 = #1)",
                    "(#0 = #2)",
                    "(#0/@n = '1')",
                    "(#0 != 'x') ~ boolean((#0)[string() != 'x'])",
                    "(#0 > 1) ~ boolean((#0)[number() > 1])",
                    "(2 >= #0/@n) ~ boolean((#0/@n)[2 >= number()])",
                ],
                &[nodes, &self.nodes, &self.string],
            ),
        ]
        .boxed()
    }

    fn numbers(&self, nodes: &Expressions) -> Expressions {
        prop_oneof![
            one_of(
                &[
                    "(#0 + #1)",
                    "(#0 - #1)",
                    "(#0 * #1)",
                    "(#0 mod #1)",
                    "round(#0 div #1)",
                    "ceiling(#0 div 3)",
                    "(-#0)"
                ],
                &[&self.number, &self.number],
            ),
            one_of(
                &["count(#0)", "count(#0/a)", "sum(#0/@n)", "number(#0)", "string-length(#1)"],
                &[nodes, &self.string],
            ),
        ]
        .boxed()
    }

    fn strings(&self, nodes: &Expressions) -> Expressions {
        prop_oneof![
            one_of(&["string(#0)", "local-name(#0)", "namespace-uri(#0)", "normalize-space(#0)"], &[nodes]),
            one_of(
                &[
                    "concat(#0, #1)",
                    "substring(#0, #2)",
                    "substring(#0, 2, #2)",
                    "substring-before(#0, #1)",
                    "substring-after(#0, #1)",
                    "translate(#0, #1, 'z')",
                    "string(#2) ~ string(#2 + 0)",
                ],
                &[&self.string, &self.string, &self.number],
            ),
        ]
        .boxed()
    }
}
