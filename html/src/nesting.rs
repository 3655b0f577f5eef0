//! Which elements an HTML tag opens and closes: the part of HTML5 tree construction that decides
//! where an unclosed element ends.

use super::elements::{Element, Name, Vocabulary, known};
use super::open_elements::{Depth, Innermost, Namespace, OpenElements};
use super::traits::{CLOSES_P, FORMATTING, HEADING, IN_TABLE, RAW, SPECIAL, VOID};

const A: Name = known("a");
const BODY: Name = known("body");
const BUTTON: Name = known("button");
const CAPTION: Name = known("caption");
const COL: Name = known("col");
const COLGROUP: Name = known("colgroup");
const DD: Name = known("dd");
const DT: Name = known("dt");
const FRAMESET: Name = known("frameset");
const HEAD: Name = known("head");
const HR: Name = known("hr");
const HTML: Name = known("html");
const INPUT: Name = known("input");
const LI: Name = known("li");
const NOBR: Name = known("nobr");
const OL: Name = known("ol");
const OPTGROUP: Name = known("optgroup");
const OPTION: Name = known("option");
const P: Name = known("p");
const RP: Name = known("rp");
const RT: Name = known("rt");
const SELECT: Name = known("select");
const TABLE: Name = known("table");
const TBODY: Name = known("tbody");
const TD: Name = known("td");
const TEMPLATE: Name = known("template");
const TFOOT: Name = known("tfoot");
const TH: Name = known("th");
const THEAD: Name = known("thead");
const TR: Name = known("tr");
const UL: Name = known("ul");
const HEADINGS: [Name; 6] = [known("h1"), known("h2"), known("h3"), known("h4"), known("h5"), known("h6")];
const END_TAG_OPTIONAL: &[Name] = &[DD, DT, LI, OPTGROUP, OPTION, P, RP, RT];

/// Closes what a start tag closes. Returns whether its element then belongs on the stack.
pub(super) fn make_room(open: &mut OpenElements, element: Element, vocabulary: &Vocabulary) -> bool {
    if element.is(IN_TABLE) {
        return make_room_in_table(open, element.name, vocabulary);
    }
    let Innermost { scope, item_barrier, .. } = open.current().innermost;
    let in_select = scope > 0 && open.find([SELECT]) == scope;
    match element.name {
        HTML | HEAD | BODY | FRAMESET => return false,
        LI => open.close_within(open.find([LI]), item_barrier),
        DD | DT => open.close_within(open.find([DD, DT]), item_barrier),
        A | NOBR => end_formatting(open, element.name),
        BUTTON => open.close_within(open.find([BUTTON]), scope),
        INPUT => open.close_within(open.find([SELECT]), scope),
        SELECT if in_select => {
            open.close_within(open.find([SELECT]), scope);
            return false;
        }
        OPTION if in_select => close_implied(open, &[DD, DT, LI, OPTION, P, RP, RT]),
        OPTGROUP if in_select => close_implied(open, END_TAG_OPTIONAL),
        OPTION | OPTGROUP => close_if_current(open, open.find([OPTION])),
        RP | RT => close_if_current(open, open.find([RP, RT])),
        TABLE => open.close_within(open.find([TABLE]), open.find([TD, TH, CAPTION, TEMPLATE])),
        _ => {}
    }
    if element.is(CLOSES_P) {
        end_paragraph(open);
    }
    if element.is(HEADING) {
        close_if_current(open, open.find(HEADINGS));
    } else if element.name == HR && in_select {
        close_implied(open, END_TAG_OPTIONAL);
    }
    !element.is(VOID | RAW)
}

/// Closes what an end tag closes, which may be nothing.
pub(super) fn end(open: &mut OpenElements, element: Element) {
    let Innermost { scope, special, .. } = open.current().innermost;
    let depth = open.find([element.name]);
    match element.name {
        _ if depth == open.depth() => open.close_within(depth, 0),
        TEMPLATE => open.close_within(depth, 0),
        P => end_paragraph(open),
        LI => open.close_within(depth, scope.max(open.find([OL, UL]))),
        name if name == TABLE || element.is(IN_TABLE) => {
            open.close_within(depth, open.find([TABLE, TEMPLATE]));
        }
        name if element.is(FORMATTING) => end_formatting(open, name),
        _ if element.is(HEADING) => open.close_within(open.find(HEADINGS), scope),
        _ if element.is(SPECIAL) => open.close_within(depth, scope),
        _ => open.close_within(depth, special),
    }
}

fn make_room_in_table(open: &mut OpenElements, name: Name, vocabulary: &Vocabulary) -> bool {
    let table = open.find([TABLE]);
    if table <= open.find([TEMPLATE]) {
        return false;
    }
    let section = open.find([TBODY, THEAD, TFOOT]);
    let row = open.find([TR]);
    let (parent, implied): (_, &[Name]) = match name {
        TD | TH if row > table => (row, &[]),
        TD | TH if section > table => (section, &[TR]),
        TD | TH => (table, &[TBODY, TR]),
        TR if section > table => (section, &[]),
        TR => (table, &[TBODY]),
        _ => (table, &[]),
    };
    open.close_inside(parent);
    for &name in implied {
        open.push(vocabulary.get(name), Namespace::Html);
    }
    !matches!(name, COL | COLGROUP)
}

fn end_paragraph(open: &mut OpenElements) {
    let barrier = open.current().innermost.scope.max(open.find([BUTTON]));
    open.close_within(open.find([P]), barrier);
}

/// Blocks that started inside a formatting element outlive it.
fn end_formatting(open: &mut OpenElements, name: Name) {
    let Innermost { scope, special, .. } = open.current().innermost;
    let depth = open.find([name]);
    if depth > special {
        open.close_inside(depth - 1);
    } else if depth > scope {
        open.close_inside(special);
        open.end_alone(depth);
    }
}

fn close_implied(open: &mut OpenElements, names: &[Name]) {
    while open.current().name.is_some_and(|name| names.contains(&name)) {
        open.close_inside(open.depth() - 1);
    }
}

fn close_if_current(open: &mut OpenElements, depth: Depth) {
    open.close_within(depth, open.depth());
}
