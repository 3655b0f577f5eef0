//! What stands between `<?` and `?>`: the XML declaration and processing instructions.

use super::{ParseErrorKind, Parsed};
use crate::lexical::{Cursor, is_ncname, is_space};

/// Checks an XML declaration, and gives the encoding that it names.
pub(super) fn declared_encoding(declaration: &str) -> Parsed<Option<&str>> {
    let mut cursor = Cursor::new(declaration);
    let is_valid = cursor.eat("xml") && setting(&mut cursor, "version").is_some_and(is_version);
    let encoding = setting(&mut cursor, "encoding");
    let standalone = setting(&mut cursor, "standalone");
    cursor.skip_space();
    if is_valid
        && encoding.is_none_or(is_encoding_name)
        && matches!(standalone, None | Some("yes" | "no"))
        && cursor.rest.is_empty()
    {
        return Ok(encoding);
    }
    Err(ParseErrorKind::Expected(r#"an XML declaration such as `<?xml version="1.0" encoding="UTF-8"?>`"#))
}

/// The target and the data of a processing instruction.
pub(super) fn instruction(content: &str) -> Parsed<(&str, &str)> {
    let (target, data) = content.split_once(is_space).unwrap_or((content, ""));
    if !is_ncname(target) || target.eq_ignore_ascii_case("xml") {
        return Err(ParseErrorKind::InvalidName(target.to_owned()));
    }
    Ok((target, data.trim_start_matches(is_space)))
}

fn setting<'s>(cursor: &mut Cursor<'s>, name: &str) -> Option<&'s str> {
    let mut ahead = *cursor;
    (ahead.skip_space() && ahead.eat(name)).then_some(())?;
    ahead.skip_space();
    ahead.eat("=").then_some(())?;
    ahead.skip_space();
    let value = ahead.quoted()?;
    *cursor = ahead;
    Some(value)
}

fn is_version(text: &str) -> bool {
    text.strip_prefix("1.")
        .is_some_and(|minor| !minor.is_empty() && minor.bytes().all(|byte| byte.is_ascii_digit()))
}

fn is_encoding_name(text: &str) -> bool {
    text.is_ascii() && is_ncname(text) && !text.starts_with('_')
}
