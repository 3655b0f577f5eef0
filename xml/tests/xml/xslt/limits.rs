//! Depth, memory and time.

use std::cell::Cell;
use std::sync::Arc;

use millrace_xml::xslt::{Limits, NAMESPACE, Stylesheet, StylesheetErrorKind, TransformErrorKind as Kind};
use millrace_xml::{Builder, Document, Name, QName};

use super::case::{compile_declarations, root_template};
use crate::files::Files;
use crate::support::parse;

const MEGABYTE: Limits = Limits { depth: 30_000, memory: 1 << 20 };

fn text_of(sheet: &Stylesheet, source: &Document) -> Result<String, Kind> {
    let output = sheet.transform(source, &[], &|| true).map_err(|error| error.kind)?;
    Ok(output.into_document().root().text().to_owned())
}

/// Calls a template with this body, whose parameter `p` starts at `start`.
fn recursion(start: &str, body: &str) -> Stylesheet {
    compile_declarations(&format!(
        "{}<xsl:template name='t'><xsl:param name='p'/>{body}</xsl:template>",
        root_template(&call(start))
    ))
}

fn call(argument: &str) -> String {
    format!(
        "<xsl:call-template name='t'><xsl:with-param name='p' select=\"{argument}\"/></xsl:call-template>"
    )
}

fn items(count: usize) -> Document {
    parse(&format!(
        "<r>{}</r>",
        String::from_iter((0..count).map(|index| format!("<i g='{}'>{index}</i>", index % 2)))
    ))
}

fn nested(name: Name<'_>, depth: usize, mut builder: Builder) -> Document {
    (0..depth).for_each(|_| builder.start_element(name));
    builder.text("bottom");
    builder.finish()
}

#[test]
fn ordinary_recursion_goes_thousands_of_levels_deep() {
    let body = format!(
        "<xsl:choose><xsl:when test='$p = 0'>0</xsl:when><xsl:otherwise>
           <xsl:variable name='rest'>{}</xsl:variable><xsl:value-of select='$p + $rest'/>
         </xsl:otherwise></xsl:choose>",
        call("$p - 1")
    );
    assert_eq!(text_of(&recursion("9000", &body), &items(0)).unwrap(), "40504500");
}

#[test]
fn endless_recursion_meets_the_limit() {
    let deepest = format!("{}.{}", "self::node()[".repeat(127), "]".repeat(127));
    for sheet in [
        recursion("0", &call("$p + 1")),
        compile_declarations(&root_template("<a><xsl:apply-templates select='.'/></a>")),
        compile_declarations("<xsl:template match='i'><xsl:apply-templates select='..'/></xsl:template>"),
        compile_declarations(
            "<xsl:attribute-set name='s'><xsl:attribute name='a'><e xsl:use-attribute-sets='s'/></xsl:attribute></xsl:attribute-set>
             <xsl:template match='/'><e xsl:use-attribute-sets='s'/></xsl:template>",
        ),
    ] {
        assert_eq!(text_of(&sheet, &items(1)), Err(Kind::TooDeep(30_000)));
    }
    let sheet = recursion("0", &call(&deepest)).with_limits(Limits { depth: 3000, ..Limits::default() });
    assert_eq!(text_of(&sheet, &items(1)), Err(Kind::TooDeep(3000)));
}

#[test]
fn a_long_chain_of_global_variables_fits_the_stack() {
    let chain = String::from_iter(
        (0..5000).map(|link| format!("<xsl:variable name='v{link}' select='$v{} + 1'/>", link + 1)),
    );
    let end =
        format!("<xsl:variable name='v5000' select='0'/>{}", root_template("<xsl:value-of select='$v0'/>"));
    assert_eq!(text_of(&compile_declarations(&(chain + &end)), &items(0)).unwrap(), "5000");
}

#[test]
fn built_trees_may_be_of_any_depth() {
    let element = QName::new("", "e");
    let source = nested(element.as_name(), 100_000, Builder::new());
    let copy = compile_declarations(&root_template("<xsl:copy-of select='.'/>"));
    assert!(copy.transform(&source, &[], &|| true).unwrap().to_text().contains("<e>bottom</e>"));
    assert_eq!(text_of(&compile_declarations(""), &source), Err(Kind::TooDeep(30_000)));

    let mut sheet = Builder::new();
    sheet.start_element(element.as_name());
    sheet.attribute(QName::new(NAMESPACE, "version").as_name(), "1.0");
    let sheet = Arc::new(nested(element.as_name(), 100_000, sheet));
    let error = Stylesheet::compile("deep.xsl", sheet, Arc::new(Files::of(&[]))).unwrap_err();
    assert_eq!(error.kind, StylesheetErrorKind::TooDeep(512));
}

#[test]
fn runaway_growth_meets_the_limit() {
    let twice = |each: &str| format!("<xsl:if test='$p'>{each}{0}{0}</xsl:if>", call("$p - 1"));
    let doubled_tree = "<xsl:call-template name='t'><xsl:with-param name='p'>
                          <a><xsl:copy-of select='$p'/><xsl:copy-of select='$p'/></a>
                        </xsl:with-param></xsl:call-template>";
    for body in [
        twice("text"),
        twice("<e/>"),
        twice("<xsl:attribute name='a'/>"),
        twice("<xsl:message/>"),
        call("concat($p, $p)"),
        doubled_tree.to_owned(),
    ] {
        let sheet = recursion("60", &body).with_limits(MEGABYTE);
        assert_eq!(text_of(&sheet, &items(0)), Err(Kind::TooLarge(1 << 20)), "{body}");
    }
}

#[test]
fn fragments_stop_counting_when_their_scope_ends() {
    let body = "<xsl:for-each select='//i'><xsl:variable name='all'><xsl:copy-of select='/'/></xsl:variable>.</xsl:for-each>";
    let sheet = compile_declarations(&root_template(body)).with_limits(MEGABYTE);
    assert_eq!(text_of(&sheet, &items(300)).unwrap().len(), 300);
}

/// How often the caller is polled, which is a measure of the work done. Stops after `most`.
fn polls(sheet: &Stylesheet, source: &Document, most: usize) -> Result<usize, Kind> {
    let polls = Cell::new(0);
    let result = sheet.transform(source, &[], &|| polls.replace(polls.get() + 1) < most);
    result.map(|_| polls.get()).map_err(|error| error.kind)
}

#[test]
fn the_caller_can_stop_templates_and_a_single_expression() {
    let branching = recursion("60", &format!("<xsl:if test='$p'>{0}{0}</xsl:if>", call("$p - 1")));
    let cubic =
        compile_declarations(&root_template("<xsl:value-of select='count(//i[../i[../i[. = 0.5]]])'/>"));
    for sheet in [branching, cubic] {
        assert_eq!(polls(&sheet, &items(2000), 20), Err(Kind::Stopped));
    }
}

#[test]
fn work_grows_linearly_with_the_input() {
    let each = |body: &str| format!("<xsl:template match='i'>{body}</xsl:template>");
    for declarations in [
        each("<xsl:number/><xsl:number level='any'/><xsl:number level='any' count='r'/>"),
        root_template(
            "<xsl:for-each select='//i'><xsl:sort order='descending'/><xsl:number/></xsl:for-each>",
        ),
        "<xsl:template match='i[position() mod 2 = 0] | i[@g = 0][last()]'/>".to_owned(),
        "<xsl:key name='g' match='i' use='@g'/>".to_owned()
            + &each("<xsl:value-of select=\"key('g', @g)[1]\"/>"),
        "<xsl:variable name='all' select='//i'/>".to_owned()
            + &each("<xsl:variable name='p' select='position()'/><xsl:value-of select='$all[$p]'/>"),
    ] {
        let sheet = compile_declarations(&declarations);
        let small = polls(&sheet, &items(2000), usize::MAX).unwrap();
        assert!(polls(&sheet, &items(8000), 5 * small).is_ok(), "{declarations}");
    }
}
