//! Generated pages, read by the scanner and by html5ever.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;

use super::{USUALLY_REMOVED, browser, extract};
use crate::Page;

// In these lists `|` separates the items.
const CHARACTERS: &str = "word|x|é|文档|a sentence that is longer than one window is wide| |  |\n|\r\n|\r|\
    \t|\x0b|\x0c|\0|>|< |\"|'|=|-|;|&|&amp;|&amp|&lt;|&gt;|&quot;|&nbsp;|&notin;|&notit;|&nGt;|&copy=|\
    &bogus;|&#|&#x|&#65|&#x1F600;|&#0;|&#10;|&#32;|&#150;|&#x81;|&#xD800;|&#99999999999;";
const ATTRIBUTES: &str = "| id=a| hidden| class=\"a b\"| title='a > b'| alt=\"it's > 'x'\"| alt=\"\"|\
    \nhref = \"/a/path/that/is/longer/than/a/window?a=1&amp;b=>\"| a=b\"c| a=\"b \"c='>'";
const WHOLE_ELEMENTS: &str = "<br>|<wbr>|<img alt='>'>|<!-- <p>no</p> -->|<?pi?>|\
    <script>if (a<b) write('<p></div>')</script>|<script><!--<script></script>--></script>|\
    <style>a > b {}</style>|<title> A &amp;\n<b> </title>|<iframe><p>no</iframe>|\
    <textarea>\n a  <b>&lt;\r\n</textarea>|<meta name=' Key ' content='a&amp;b&copy=\r\n'>|\
    <template><p>no<meta name=a content=b></template>";
const DRAWINGS: &str = "<math><mi>x</mi><![CDATA[<y>]]></math>|\
    <svg><title>no</title><path/><text>a</text><foreignObject><b>b</b></foreignObject></svg>";
const SYNTAX: &str = "<|</|>|/>|/|<!|<!-|<!--|-->|--!>|--|<?|<![CDATA[|]]>|<!DOCTYPE |<a |<B|</b|<span| a=|\
    =\"|='|<br|<script>|<SCRIPT |</script>|</script|</scripts>|<style>|</STYLE>|<title>|</title>|\
    <textarea>|</textarea>|<iframe>|</iframe>|<meta name=a content=";
const FLOW: &str = "span|x-y|p|div|nav|ul|li|dl|dd|dt|h1|h2|pre|button|object|br|hr|template|\
    select|option|input|script|style|title|xmp|body|head|html";
const FORMATTED: &str = "a|b|i|p|div|nav|ul|li|h1|button|object";
const TABLES: &str = "table|caption|colgroup|col|tbody|thead|tr|td|th|div|p|span|object";
const FOREIGN: &str = "svg|math|g|g/|svg/|style|title/|script|div|p|span|br|object";
const ISLANDS: &str = "<svg><foreignObject>|</foreignObject>|<svg><desc>|<math><mi>|</mi>|</svg>|</math>|\
    <mglyph>|<![CDATA[a]]>|<style>|</style>|<p>|</p>|<br>|<xmp>|</xmp>|x|\0";

fn one_of(list: &'static str) -> impl Strategy<Value = String> + Clone {
    select(Vec::from_iter(list.split('|'))).prop_map(str::to_owned)
}

fn run_of(piece: impl Strategy<Value = String>, most: usize) -> impl Strategy<Value = String> {
    vec(piece, 0..=most).prop_map(|pieces| pieces.concat())
}

fn element(names: &'static str, content: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    (one_of(names), one_of(ATTRIBUTES), content)
        .prop_map(|(name, attributes, content)| format!("<{name}{attributes}>{content}</{name}>"))
}

fn inline(extras: &'static str) -> impl Strategy<Value = String> {
    prop_oneof![4 => one_of(CHARACTERS), 1 => one_of(WHOLE_ELEMENTS), 1 => one_of(extras)].prop_recursive(
        2,
        8,
        4,
        |inner| element("b|EM|span|x-y|object", run_of(inner, 4)),
    )
}

/// Elements that nest properly. A page that is going to be damaged has no tables, whose text a
/// browser would reorder, and no drawings, which html5ever lets an outer `</span>` close from
/// inside `foreignObject` although the standard does not.
fn well_formed(stays_intact: bool) -> impl Strategy<Value = String> {
    let extras = if stays_intact { DRAWINGS } else { "" };
    let leaf = prop_oneof![inline(extras), element("p|h1|pre", run_of(inline(extras), 6))];
    let flow = leaf.prop_recursive(3, 24, 4, move |inner| {
        let content = || run_of(inner.clone(), 4);
        let row = element("tr", run_of(element("td|th", content()), 2));
        prop_oneof![
            2 => element("div|NAV|blockquote", content()),
            1 => element("ul", run_of(element("li", content()), 2)),
            u32::from(stays_intact) => element("table", run_of(row, 2)),
        ]
    });
    run_of(flow, 5).prop_map(|body| format!("<!DOCTYPE html><head><style>a{{}}</style></head><body>{body}"))
}

fn soup(tags: &'static str) -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        3 => one_of(tags).prop_map(|tag| format!("<{tag}>")),
        2 => one_of(tags).prop_map(|tag| format!("</{tag}>")),
        3 => any::<u8>().prop_map(|number| format!("{number},")),
    ];
    run_of(piece, 30).prop_map(|body| format!("<!DOCTYPE html>{body}"))
}

fn removed() -> impl Strategy<Value = Vec<&'static str>> {
    let names = "script style object span x-y p nav li dd h1 button option td tr caption svg g br";
    subsequence(Vec::from_iter(names.split(' ')), 0..5)
}

fn boundary(page: &str, index: Index) -> usize {
    page.floor_char_boundary(index.index(page.len() + 1))
}

/// Stray tags end lines that a browser does not, so broken nesting is compared without spaces.
fn unspaced(mut page: Page) -> Page {
    page.text.retain(|character| !character.is_ascii_whitespace());
    page
}

fn sorted_words(page: &Page) -> Vec<&str> {
    let mut words = Vec::from_iter(page.text.split_terminator(',').map(str::trim));
    words.sort_unstable();
    words
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn well_formed_pages(page in well_formed(true), removed in removed()) {
        prop_assert_eq!(extract(&page, &removed), browser::extract(&page, &removed));
    }

    #[test]
    fn truncated_pages(page in well_formed(true), end: Index) {
        let page = &page[..boundary(&page, end)];
        // What is left of a tag would be text, which a browser moves out of a table.
        let page = if page.contains("<table") { page.trim_end_matches(['<', '/']) } else { page };
        prop_assert_eq!(extract(page, USUALLY_REMOVED), browser::extract(page, USUALLY_REMOVED));
    }

    #[test]
    fn mutated_pages(
        mut page in well_formed(false),
        edits in vec((any::<Index>(), 0..8_usize, one_of(SYNTAX)), 1..4),
    ) {
        for (index, length, replacement) in edits {
            let start = boundary(&page, index);
            page.replace_range(start..page.floor_char_boundary(start + length), &replacement);
        }
        prop_assert_eq!(
            unspaced(extract(&page, USUALLY_REMOVED)),
            unspaced(browser::extract(&page, USUALLY_REMOVED))
        );
    }

    #[test]
    fn scraps_of_syntax(
        page in run_of(prop_oneof![one_of(SYNTAX), one_of(CHARACTERS)], 40),
        removed in select(vec![USUALLY_REMOVED, &[]]),
    ) {
        let page = format!("<body>{page}");
        prop_assert_eq!(extract(&page, removed), browser::extract(&page, removed));
    }

    #[test]
    fn tag_soup(
        page in prop_oneof![soup(FLOW), soup(FORMATTED), soup(FOREIGN)],
        removed in removed(),
    ) {
        prop_assert_eq!(
            unspaced(extract(&page, &removed)),
            unspaced(browser::extract(&page, &removed))
        );
    }

    #[test]
    fn html_inside_svg_and_mathml(page in run_of(one_of(ISLANDS), 16)) {
        prop_assert_eq!(
            unspaced(extract(&page, USUALLY_REMOVED)),
            unspaced(browser::extract(&page, USUALLY_REMOVED))
        );
    }

    #[test]
    fn table_soup(
        page in soup(TABLES),
        removed in subsequence(&["td", "caption", "object"], 0..3),
    ) {
        let (ours, theirs) = (extract(&page, &removed), browser::extract(&page, &removed));
        prop_assert_eq!(sorted_words(&ours), sorted_words(&theirs));
    }
}
