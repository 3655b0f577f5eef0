use super::{USUALLY_REMOVED, extract};
use crate::Extractor;

#[track_caller]
fn check(html: &str, text: &str) {
    check_without(USUALLY_REMOVED, html, text);
}

#[track_caller]
fn check_without(removed: &[&str], html: &str, text: &str) {
    assert_eq!(extract(html, removed).text, text, "{html:.200}");
}

#[test]
fn blocks_separate_words_and_inline_tags_do_not() {
    check("<p>Te<b>st</b></p><p>two</p>", "Test\ntwo");
    check("<table><tr><td>a<td>b</table>c<BR><br/>d", "a\nb\nc\nd");
    check("a<my-tag>b</my-tag><!-- -->c<script>x</script>d", "abcd");
}

#[test]
fn in_xhtml_an_empty_element_swallows_nothing() {
    let rest = "<head><title/><script src='a.js'/></head><body><object/><p>text</p></body></html>";
    check(&format!("<?xml version='1.0'?><html>{rest}"), "text");
    check(&format!("<html xmlns='http://www.w3.org/1999/xhtml'>{rest}"), "text");
    check(&format!("<html>{rest}"), "");
}

#[test]
fn white_space_collapses() {
    check(" a \t\r\n b <i> c </i> <p> d&#32; e </p> ", "a b c\nd e");
    check("a&nbsp; b", "a\u{a0} b");
}

#[test]
fn preformatted_text_keeps_its_white_space() {
    check("a<pre>\n  b\r\n\r\n\t<i>c</i>\n</pre>d  e", "a\n  b\n\n\tc\nd e");
    check("<textarea>a  <b>&lt;</textarea>", "a  <b><");
    check("<xmp>a  &lt;</xmp><plaintext></plaintext>", "a  &lt;\n</plaintext>");
}

#[test]
fn references_are_decoded() {
    check("&eacute;&#233;&#xE9;&eacute &notit; &notin;", "éééé ¬it; ∉");
    check("&#150;&#0;&#x110000;", "–\u{fffd}\u{fffd}");
    check("AT&T &#; &nosuch; &", "AT&T &#; &nosuch; &");
}

#[test]
fn every_named_reference_is_decoded() {
    for (name, characters) in &htmlize::ENTITIES {
        let [name, characters] = [name, characters].map(|bytes| str::from_utf8(bytes).unwrap());
        check(&format!("<pre>[{name}]"), &format!("[{characters}]"));
    }
}

#[test]
fn the_text_can_be_longer_than_the_page() {
    check(&format!("<xmp>{}", "\0".repeat(500)), &"\u{fffd}".repeat(500));
}

#[test]
fn quotes_hide_the_end_of_a_tag_only_around_a_value() {
    for padding in 0..70 {
        let tag = format!("<a {}", "x".repeat(padding));
        let text = "x".repeat(40);
        check(&format!("{tag} b = \"it's > 1\" c='\">'>{text}"), &text);
        check(&format!("{tag} b=c\"d \">{text}"), &text);
    }
}

#[test]
fn comments_end_as_in_a_browser() {
    check("a<!-->b<!--->c<!-- > --!>d<!--!> -->e", "abcde");
    check("a<?php ?>b<!x>c</ x>d</>e<![CDATA[x]]>", "abcde");
}

#[test]
fn a_less_than_sign_that_starts_nothing_is_text() {
    check("1 < 2 <3 <é </", "1 < 2 <3 <é </");
}

#[test]
fn unfinished_markup_is_dropped() {
    for rest in ["<b", "<b c='>", "<!-- b", "<script>b", "<title>b</title"] {
        check(&format!("a{rest}"), "a");
    }
}

#[test]
fn a_script_can_write_a_script() {
    check("<script><!-- <script>x</script> y --></script>a", "a");
    check("<script><!-- </script>a", "a");
    check("<script><!--><script></SCRIPT >a", "a");
}

#[test]
fn svg_and_mathml_have_their_own_rules() {
    check("<svg><style/><text><![CDATA[a<b>&lt;]]></text></svg>", "a<b>&lt;");
    check("<svg><style>x<p>a", "a");
    check("<svg><style><font>x<font size=1>a", "a");
    check_without(&["svg"], "<span><svg><desc></span>x</svg>a", "a");
    check("<math><annotation-xml encoding=text/html><xmp><i></xmp>", "<i>");
}

#[test]
fn what_a_browser_never_shows_is_left_out() {
    check_without(&[], "<style>x</style><template><p>x</template>a<iframe><p>x</iframe>", "a");
    check("<noscript><p>a</p></noscript>", "a");
}

#[test]
fn the_removed_tags_replace_the_usual_ones() {
    let page = "a<nav>x<nav>x</nav>x</nav>b<Ad-Box>x</AD-box><script>c</script>";
    check_without(&["NAV", "ad-BOX"], page, "a\nbc");
    check_without(&["body"], "a", "");
}

#[test]
fn a_removed_void_element_drops_nothing() {
    check_without(&["img", "frame", "br"], "a<img>b<frame>c<br>d", "abc\nd");
}

#[test]
fn an_unclosed_removed_element_ends_as_in_a_browser() {
    check_without(&["span"], "<div><span>x</nav>x</div>a", "a");
    check_without(&["p"], "<p>x<div>a", "a");
    check_without(&["li"], "<ul><li>x<ul><li>x</ul>x</ul>a", "a");
    check_without(&["a"], "<a><p>x</a>a", "a");
    check_without(&["head"], "<head><title>x</title>a", "a");
    check("<table><td><object>x<td>a", "a");
    check("a<div><object>x</div>x", "a");
}

#[test]
fn invalid_nesting_differs_from_a_browser_as_documented() {
    check("<table><td>a</td>b</table>", "a\nb");
    check("a</div>b", "a\nb");
    check_without(&["b"], "<p><b>x</p>a", "a");
    check("<frameset>a</frameset>", "a");
}

#[test]
fn the_title_is_the_first_html_one() {
    let page = "<svg><title>x</title></svg><title> a\n &amp; <b> </title><title>x</title>";
    let page = extract(page, USUALLY_REMOVED);
    assert_eq!((page.title.as_deref(), &*page.text), (Some("a & <b>"), ""));
    assert_eq!(extract("<title> </title>", &[]).title, None);
}

#[test]
fn metas_need_a_name_and_content() {
    let page = "<meta charset=utf-8><meta name=x><META CONTENT=' a&amp;b&copy=1' Name=' Key ' name=x>";
    assert_eq!(extract(page, &[]).metas, [("key".into(), " a&b&copy=1".into())]);
}

#[test]
fn deep_nesting_is_read_to_the_end() {
    let (opening, strays) = ("<span><div>".repeat(20_000), "</i></x><li></li>".repeat(20_000));
    check(&format!("<object>{opening}{strays}</object>a"), "a");
}

#[test]
fn threads_can_share_an_extractor() {
    let extractor = Extractor::new([]);
    let page = std::thread::scope(|scope| scope.spawn(|| extractor.extract("a")).join());
    assert_eq!(page.unwrap().text, "a");
}
