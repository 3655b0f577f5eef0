//! The page as it follows from the tree that html5ever builds, to compare the scanner with.

use html5ever::tendril::TendrilSink;
use html5ever::{ParseOpts, ns, parse_document};
use scraper::{ElementRef, Html, HtmlTreeSink};

use crate::Page;

const BLOCKS: &str = "address article aside blockquote br button caption center col colgroup dd \
    desc details dialog dir div dl dt fieldset figcaption figure footer foreignobject form h1 h2 \
    h3 h4 h5 h6 header hgroup hr legend li listing main menu nav ol optgroup option p plaintext \
    pre search section select summary table tbody td text textarea tfoot th thead tr ul xmp";
const NEVER_SHOWN: &str = "head iframe noembed noframes template title";
const PREFORMATTED: &str = "listing plaintext pre textarea xmp";

pub fn extract(html: &str, removed: &[&str]) -> Page {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    let document = parse_document(HtmlTreeSink::new(Html::new_document()), options).one(html);

    let mut page = Page::default();
    read_title_and_metas(document.root_element(), &mut page);
    write_text(document.root_element(), removed, false, &mut page.text);
    Page {
        text: page.text.replace(LINE_END, "\n").trim_ascii().to_owned(),
        title: page.title.filter(|title| !title.is_empty()),
        metas: page.metas,
    }
}

fn read_title_and_metas(element: ElementRef, page: &mut Page) {
    let is_html = element.value().name.ns == ns!(html);
    match element.value().name() {
        "template" if is_html => return,
        "title" if is_html && page.title.is_none() => {
            let title: String = element.text().collect();
            page.title = Some(Vec::from_iter(title.split_ascii_whitespace()).join(" "));
        }
        "meta" => {
            if let Some((name, content)) = element.attr("name").zip(element.attr("content")) {
                page.metas.push((name.trim().to_lowercase(), content.to_owned()));
            }
        }
        _ => {}
    }
    for child in element.child_elements() {
        read_title_and_metas(child, page);
    }
}

fn write_text(element: ElementRef, removed: &[&str], in_pre: bool, text: &mut String) {
    let name = element.value().name().to_ascii_lowercase();
    let is_in = |list: &str| list.split(' ').any(|listed| listed == name);
    let in_pre = in_pre || (is_in(PREFORMATTED) && element.value().name.ns == ns!(html));
    if is_in(BLOCKS) {
        end_line(text);
    }
    if is_in(NEVER_SHOWN) || removed.contains(&name.as_str()) {
        return;
    }
    for child in element.children() {
        if let Some(child) = ElementRef::wrap(child) {
            write_text(child, removed, in_pre, text);
        } else if let Some(characters) = child.value().as_text() {
            characters.chars().for_each(|character| write(character, in_pre, text));
        }
    }
    if is_in(BLOCKS) {
        end_line(text);
    }
}

/// Stands for the end of a block, to tell it from a newline in `pre`.
const LINE_END: char = '\0';

fn write(character: char, in_pre: bool, text: &mut String) {
    if in_pre {
        if character != '\n' || !text.ends_with(LINE_END) {
            text.push(character);
        }
    } else if !character.is_ascii_whitespace() {
        text.push(character);
    } else if !text.ends_with([' ', '\n', LINE_END]) {
        text.push(' ');
    }
}

fn end_line(text: &mut String) {
    let content = text.trim_end_matches(|last: char| last == LINE_END || last.is_ascii_whitespace());
    text.truncate(content.len());
    text.push(LINE_END);
}
