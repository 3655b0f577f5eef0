//! Finds the end of elements whose content is not markup. Each function is given the position
//! after the start tag, and returns that of the end tag or of the end of the page.

use memchr::memchr2_iter;

use super::attributes::ends_name;
use super::window::{WIDTH, Window, first};

pub(super) fn element_end(html: &[u8], mut at: usize, name: &[u8]) -> usize {
    while let Some(found) = next_candidate(html, at, name) {
        if starts_tag(&html[found..], b"</", name) {
            return found;
        }
        at = found + 1;
    }
    html.len()
}

pub(super) fn script_end(html: &[u8], mut at: usize) -> usize {
    while let Some(found) = next_candidate(html, at, b"script") {
        let rest = &html[found..];
        if starts_tag(rest, b"</", b"script") {
            return found;
        }
        let is_escape = rest.starts_with(b"<!--");
        at = found + if is_escape { escape_length(rest) } else { 1 };
    }
    html.len()
}

/// After `<!--` a script may write out a whole `<script></script>` without ending. The escape
/// lasts until `-->` or the script's own end tag.
fn escape_length(escape: &[u8]) -> usize {
    let mut in_inner_script = false;
    for at in memchr2_iter(b'<', b'>', escape) {
        let (before, rest) = escape.split_at(at);
        if rest.starts_with(b">") && before.ends_with(b"--") {
            return at;
        } else if starts_tag(rest, b"<", b"script") {
            in_inner_script = true;
        } else if starts_tag(rest, b"</", b"script") {
            if !in_inner_script {
                return at;
            }
            in_inner_script = false;
        }
    }
    escape.len()
}

/// The next `<` whose second-next byte fits `</name` or `<!--`. Scripts are full of other ones.
fn next_candidate(html: &[u8], from: usize, name: &[u8]) -> Option<usize> {
    let initial = name.first()?;
    let thirds = [initial | 0x20, initial & !0x20, b'-'];
    (from..html.len()).step_by(WIDTH).find_map(|at| {
        let found = Window::at(html, at).any_of([b'<']) & Window::at(html, at + 2).any_of(thirds);
        (found != 0).then(|| at + first(found))
    })
}

fn starts_tag(source: &[u8], opener: &[u8], name: &[u8]) -> bool {
    let rest = source.strip_prefix(opener).unwrap_or_default();
    matches!(
        rest.split_at_checked(name.len()),
        Some((found, &[next, ..])) if found.eq_ignore_ascii_case(name) && ends_name(next)
    )
}
