//! Faulty style sheets are refused with the cause and the place.

use millrace_xml::xslt::TransformErrorKind;
use proptest::prelude::*;

use super::case::{self, compile, compile_declarations, root_template, stylesheet};
use crate::support::parse;

/// The declarations, a part of the message, and how the element at fault starts.
type Refusal<'a> = (&'a str, &'a str, &'a str);

#[track_caller]
fn check_refused((declarations, message, culprit): Refusal<'_>) {
    let source = stylesheet(declarations);
    let (found, offset) = match compile(&[("main.xsl", &source)]) {
        Err(error) => (format!("compile: {error}"), error.offset),
        Ok(sheet) => {
            let error = sheet.transform(&parse("<r><a/></r>"), &[], &|| true).expect_err(declarations);
            (format!("run: {error}"), error.offset)
        }
    };
    assert!(found.contains(message), "{declarations}: {found}");
    assert!(source[offset..].starts_with(culprit), "{declarations}: {}", &source[offset..]);
}

#[test]
fn faulty_declarations_do_not_compile() {
    for (declarations, message, culprit) in [
        ("words", "`xsl:stylesheet` cannot hold text", "<xsl:stylesheet"),
        ("<plain/>", "`plain` is not allowed", "<plain"),
        ("<xsl:tempalte/>", "`xsl:tempalte` is not allowed", "<xsl:temp"),
        ("<xsl:if test='1'/>", "`xsl:if` is not allowed", "<xsl:if"),
        ("<xsl:output/><xsl:import href='a'/>", "`xsl:import` is not allowed", "<xsl:import"),
        ("<xsl:include href='a'/>", "cannot load the style sheet `a`: there is no file", "<xsl:include"),
        ("<xsl:import href='main.xsl'/>", "the style sheet `main.xsl` refers to itself", "<xsl:import"),
        ("<xsl:template/>", "`xsl:template` needs the attribute `match`", "<xsl:template"),
        ("<xsl:template match='a/..'/>", "`a/..` is not a pattern", "<xsl:template"),
        ("<xsl:template match='a' priority='high'/>", "`priority` must be a number", "<xsl:template"),
        ("<xsl:template name='p:a'/>", "`name` must be a name whose prefix", "<xsl:template"),
        (
            "<xsl:template name='a'/><xsl:template  name='a'/>",
            "the template `a` is declared twice",
            "<xsl:template  ",
        ),
        (
            "<xsl:param name='a'/><xsl:variable name='a'/>",
            "the variable `a` is declared twice",
            "<xsl:variable",
        ),
        ("<xsl:variable name='a' select='1'>2</xsl:variable>", "`xsl:variable` has both", "<xsl:variable"),
        ("<xsl:attribute-set name='a' use-attribute-sets='a'/>", "the attribute set `a` refers", "<xsl:attr"),
        ("<xsl:output encoding='klingon'/>", "`encoding` must be a known encoding", "<xsl:output"),
        ("<xsl:decimal-format digit='ab'/>", "`digit` must be one character", "<xsl:decimal"),
        (
            "<xsl:decimal-format/><xsl:decimal-format NaN=''/>",
            "the decimal format `#default`",
            "<xsl:decimal-format N",
        ),
    ] {
        check_refused((declarations, &format!("compile: {message}"), culprit));
    }
}

#[test]
fn faulty_instructions_do_not_compile() {
    for (body, message, culprit) in [
        ("<xsl:value-of/>", "`xsl:value-of` needs the attribute `select`", "<xsl:value-of"),
        ("<xsl:apply-templates selct='a'/>", "`xsl:apply-templates` has no attribute `selct`", "<xsl:apply"),
        ("<xsl:copy-of select='.'><b/></xsl:copy-of>", "`b` is not allowed", "<b"),
        ("<xsl:if test='1 +'/>", "in `1 +`: expected an expression", "<xsl:if"),
        ("<a><xsl:variable name='v'/></a><b c='{$v}'/>", "in `$v`: there is no variable", "<b"),
        ("<b c='{key(1)}'/>", "in `key(1)`: there is no function `key`", "<b"),
        ("<b c='{1'/>", "the braces in `{1`", "<b"),
        ("<b c='}'/>", "the braces in `}`", "<b"),
        ("<b/><xsl:param name='p'/>", "`xsl:param` is not allowed", "<xsl:param"),
        (
            "<xsl:param name='p'/><xsl:variable name='p'/>",
            "the variable `p` is declared twice",
            "<xsl:variable",
        ),
        ("<xsl:call-template name='t'/>", "there is no template `t`", "<xsl:call"),
        ("<b xsl:use-attribute-sets='s'/>", "there is no attribute set `s`", "<b"),
        ("<xsl:choose/>", "`xsl:choose` needs at least one", "<xsl:choose"),
        (
            "<xsl:choose><xsl:otherwise/><xsl:when test='1'/></xsl:choose>",
            "`xsl:otherwise` is not",
            "<xsl:other",
        ),
        ("<xsl:attribute name='xmlns'/>", "`name` must be an XML name", "<xsl:attribute"),
    ] {
        check_refused((&root_template(body), &format!("compile: {message}"), culprit));
    }
}

#[test]
fn failures_at_run_time_name_their_instruction() {
    let declarations = "<xsl:variable name='loop' select='$loop'/><xsl:output encoding='ascii'/>
                        <xsl:key name='loop' match='a' use=\"key('loop', 1)\"/>";
    for (body, message, culprit) in [
        ("<xsl:for-each select='1'/>", "expected a node-set, but the value is a number", "<xsl:for-each"),
        ("<xsl:element name='{1}'/>", "`name` must be an XML name", "<xsl:element"),
        ("<xsl:processing-instruction name='XML'/>", "`name` must be an XML name", "<xsl:proc"),
        ("<b c=\"{key('k', 1)}\"/>", "there is no key `k`", "<b"),
        ("<b c=\"{format-number(1, '0.#0')}\"/>", "the picture of `format-number`", "<b"),
        ("<b c=\"{format-number(1, '0', 'f')}\"/>", "there is no decimal format `f`", "<b"),
        ("<b c=\"{document('d')}\"/>", "cannot load the document `d`: there is no file", "<b"),
        ("<b c='{x:f()}' xmlns:x='urn:x'/>", "the function `{urn:x}f` is not available", "<b"),
        ("<b xsl:version='2'><xsl:new/></b>", "the instruction `xsl:new` is not available", "<xsl:new"),
        ("<b xsl:version='2' c='{1 to 2}'/>", "expected an operator", "<b"),
        (
            "<xsl:for-each select='*'><xsl:apply-imports/></xsl:for-each>",
            "`xsl:apply-imports` needs",
            "<xsl:apply",
        ),
        ("<xsl:for-each select='*'><xsl:sort order='up'/></xsl:for-each>", "`order` must be", "<xsl:sort"),
        ("<b c='{$loop}'/>", "the variable `loop` depends on itself", "<xsl:variable"),
        ("<b c=\"{key('loop', 1)}\"/>", "the key `loop` depends on itself", "<xsl:key"),
        ("<é/>", "the encoding ascii lacks `é`", "<xsl:stylesheet"),
    ] {
        check_refused((
            &format!("{declarations}{}", root_template(body)),
            &format!("run: {message}"),
            culprit,
        ));
    }
}

#[test]
fn an_error_in_an_import_names_that_file() {
    let main = stylesheet("<xsl:import href='other.xsl'/>");
    for other in ["<html/>".to_owned(), stylesheet("<xsl:key/>")] {
        assert_eq!(compile(&[("main.xsl", &main), ("other.xsl", &other)]).unwrap_err().location, "other.xsl");
    }
}

#[test]
fn a_message_can_end_the_transformation() {
    let sheet = compile_declarations(&root_template(
        "<xsl:message terminate='yes'>bad <xsl:value-of select='name(*)'/></xsl:message>",
    ));
    let error = sheet.transform(&parse("<r/>"), &[], &|| true).unwrap_err();
    assert_eq!(error.kind, TransformErrorKind::Terminated("bad r".into()));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    /// Gives one attribute of a sound style sheet a value from elsewhere, cut at any place.
    #[test]
    fn a_damaged_style_sheet_gives_a_result_or_a_placed_error(picks in any::<[prop::sample::Index; 5]>()) {
        let cases = case::shared_with_xsltproc();
        let main = |pick: prop::sample::Index| {
            let files = &pick.get(&cases).files;
            &files.iter().find(|(name, _)| *name == "main.xsl").unwrap().1
        };
        let (mut pieces, donor) = (Vec::from_iter(main(picks[0]).split('"')), Vec::from_iter(main(picks[1]).split('"')));
        let [target, source] = [(picks[2], pieces.len()), (picks[3], donor.len())].map(|(pick, count)| 2 * pick.index(count / 2) + 1);
        let value = donor[source];
        pieces[target] = &value[..value.floor_char_boundary(picks[4].index(4 * value.len() + 1))];
        let damaged = pieces.join("\"");
        prop_assume!(millrace_xml::Document::parse_str(&damaged).is_ok());

        let source = parse(include_str!("cases/library.xml"));
        let offset = match compile(&[("main.xsl", &damaged)]) {
            Ok(sheet) => sheet.transform(&source, &[], &|| true).map(|output| output.to_bytes()).err().map(|error| error.offset),
            Err(error) => Some(error.offset),
        };
        prop_assert!(offset.is_none_or(|offset| damaged[offset..].starts_with('<')));
    }
}
