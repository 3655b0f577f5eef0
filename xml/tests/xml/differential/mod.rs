//! Random expressions on random documents, with sxd-xpath as the judge.

mod generate;

use std::iter::successors;

use millrace_xml::xpath::{Value, XPath};
use millrace_xml::{Node, to_xml};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sxd_xpath::nodeset::{Node as TheirNode, Nodeset};

use crate::support::{Plain, Variables, compile, parse};

pub fn repeatable(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A value that both libraries can give. A node is its index among its siblings, level by level.
#[derive(Debug, PartialEq)]
enum Answer {
    Boolean(bool),
    /// As text, so that NaN equals itself.
    Number(String),
    String(String),
    Nodes(Vec<Vec<usize>>),
}

impl Answer {
    fn number(number: f64) -> Self {
        Self::Number((number + 0.0).to_string())
    }
}

fn ours<'a, N: Node<'a>>(xpath: &'a XPath, top: N) -> Result<Answer, TestCaseError> {
    let variables = Variables(top);
    let value = xpath.evaluate(&variables, Some(top))?;
    prop_assert_eq!(xpath.boolean(&variables, Some(top))?, value.to_boolean());
    prop_assert_eq!(xpath.string(&variables, Some(top))?, value.clone().into_string());

    let place = |node: N| {
        let levels = successors(Some(node), |node| node.parent());
        Vec::from_iter(levels.map(|node| node.preceding_siblings().count()))
    };
    Ok(match value {
        Value::Boolean(boolean) => Answer::Boolean(boolean),
        Value::Number(number) => Answer::number(number),
        Value::String(string) => Answer::String(string.into_owned()),
        Value::Nodes(nodes) => Answer::Nodes(nodes.into_iter().map(place).collect()),
    })
}

fn theirs(xml: &str, source: &str) -> Result<Answer, TestCaseError> {
    let package = sxd_document::parser::parse(xml)?;
    let top = TheirNode::from(package.as_document().root()).children()[0];
    let mut context = sxd_xpath::Context::new();
    context.set_namespace("p", "urn:p");
    context.set_variable("top", Nodeset::from_iter([top]));
    context.set_variable("children", Nodeset::from_iter(top.children()));
    context.set_variable("two", 2.0);
    context.set_variable("text", "2");
    context.set_variable("yes", true);

    let place = |node: TheirNode<'_>| {
        let levels = successors(Some(node), TheirNode::parent);
        Vec::from_iter(levels.map(|node| node.preceding_siblings().len()))
    };
    let xpath = sxd_xpath::Factory::new().build(source)?;
    let xpath = xpath.ok_or(TestCaseError::fail("the expression is empty"))?;
    Ok(match xpath.evaluate(&context, top)? {
        sxd_xpath::Value::Boolean(boolean) => Answer::Boolean(boolean),
        sxd_xpath::Value::Number(number) => Answer::number(number),
        sxd_xpath::Value::String(string) => Answer::String(string),
        sxd_xpath::Value::Nodeset(nodes) => {
            Answer::Nodes(nodes.document_order().into_iter().map(place).collect())
        }
    })
}

proptest! {
    #![proptest_config(repeatable(1500))]

    #[test]
    fn values_agree_with_sxd_xpath(xml in generate::document(), source in generate::expression()) {
        let (document, xpath) = (parse(&xml), compile(&source.ours));
        let top = document.root_element().unwrap();
        let expected = theirs(&xml, &source.theirs)?;
        prop_assert_eq!(&ours(&xpath, top)?, &expected);
        prop_assert_eq!(&ours(&xpath, Plain(top))?, &expected);
    }

    #[test]
    fn a_document_is_written_as_it_was_read(xml in generate::document()) {
        prop_assert_eq!(to_xml(parse(&xml).root()), xml.replace('\'', "\""));
    }
}
