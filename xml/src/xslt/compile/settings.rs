//! The declarations that only list settings: `xsl:output` and `xsl:decimal-format`.

use super::Compiled;
use super::element::Element;
use crate::lexical::words;
use crate::xslt::Method;
use crate::xslt::format::DecimalFormat;
use crate::xslt::names::{A_QUALIFIED_NAME, resolve_element};
use crate::xslt::output::{Charset, Settings};

/// Overrides what the element names, and leaves the rest.
pub(super) fn output(element: Element<'_>, settings: &mut Settings) -> Compiled {
    let method = element.read("method", "`xml`, `html` or `text`", |method| match method.trim_ascii() {
        "xml" => Some(Method::Xml),
        "html" => Some(Method::Html),
        "text" => Some(Method::Text),
        _ => None,
    });
    settings.method = method?.or(settings.method);
    let charset = element.read("encoding", "a known encoding, such as `UTF-8`", Charset::named)?;
    settings.charset = charset.or(settings.charset.take());
    for (attribute, flag) in [
        ("indent", &mut settings.indent),
        ("omit-xml-declaration", &mut settings.omit_declaration),
        ("standalone", &mut settings.standalone),
    ] {
        *flag = element.flag(attribute)?.or(*flag);
    }
    for (attribute, text) in [
        ("doctype-public", &mut settings.doctype_public),
        ("doctype-system", &mut settings.doctype_system),
        ("media-type", &mut settings.media_type),
    ] {
        *text = element.optional(attribute).map(str::to_owned).or(text.take());
    }
    const CDATA: &str = "cdata-section-elements";
    for word in words(element.optional(CDATA).unwrap_or_default()) {
        let name = resolve_element(word, element.node)
            .ok_or_else(|| element.invalid(CDATA, word, A_QUALIFIED_NAME))?;
        settings.cdata_elements.insert(name.to_qname());
    }
    Ok(())
}

pub(super) fn decimal_format(element: Element<'_>) -> Compiled<DecimalFormat> {
    let mut format = DecimalFormat::default();
    for (attribute, symbol) in [
        ("decimal-separator", &mut format.decimal_separator),
        ("grouping-separator", &mut format.grouping_separator),
        ("minus-sign", &mut format.minus_sign),
        ("percent", &mut format.percent),
        ("per-mille", &mut format.per_mille),
        ("zero-digit", &mut format.zero_digit),
        ("digit", &mut format.digit),
        ("pattern-separator", &mut format.pattern_separator),
    ] {
        *symbol = element.read(attribute, "one character", |text| text.parse().ok())?.unwrap_or(*symbol);
    }
    for (attribute, text) in [("infinity", &mut format.infinity), ("NaN", &mut format.not_a_number)] {
        if let Some(given) = element.optional(attribute) {
            *text = given.to_owned().into();
        }
    }
    Ok(format)
}
