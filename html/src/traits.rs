//! What the HTML standard says about each element, as far as it bears on a page's text.

/// A set of the flags below.
pub(super) type Traits = u32;

/// Its tags end a line.
pub(super) const BLOCK: Traits = 1 << 0;
/// Its content is no part of the text.
pub(super) const HIDDEN: Traits = 1 << 1;
pub(super) const KEEPS_SPACES: Traits = 1 << 2;
/// Its content is not markup.
pub(super) const RAW: Traits = 1 << 3;
/// The reader must see its start tag for a reason that no other flag gives.
pub(super) const NOTABLE: Traits = 1 << 4;
/// It has neither content nor an end tag.
pub(super) const VOID: Traits = 1 << 5;
/// Its start tag does not start the body.
pub(super) const IN_HEAD: Traits = 1 << 6;
pub(super) const CLOSES_P: Traits = 1 << 7;
/// The end tag of an inline element around it does not close it.
pub(super) const SPECIAL: Traits = 1 << 8;
/// Nor does the end tag of a block around it.
pub(super) const SCOPE: Traits = 1 << 9;
pub(super) const HEADING: Traits = 1 << 10;
pub(super) const FORMATTING: Traits = 1 << 11;
/// It means nothing outside a table.
pub(super) const IN_TABLE: Traits = 1 << 12;
/// Its start tag closes the SVG or MathML around it.
pub(super) const LEAVES_FOREIGN: Traits = 1 << 13;
/// It is an SVG or MathML element whose content is HTML again.
pub(super) const HOLDS_HTML: Traits = 1 << 14;

/// At its tags the reader has to know which elements are open.
pub(super) const NEEDS_NESTING: Traits = HIDDEN | KEEPS_SPACES | RAW | NOTABLE;

const CONTAINER: Traits = BLOCK | SPECIAL | CLOSES_P;
const TABLE_PART: Traits = BLOCK | SPECIAL | IN_TABLE;

/// An element without traits is here because a rule names it, or because it is common and names
/// in this list are the quickest to look up.
pub(super) const KNOWN: &[(&str, Traits)] = &[
    ("a", FORMATTING),
    ("abbr", 0),
    ("address", CONTAINER),
    ("annotation-xml", 0),
    ("applet", SPECIAL | SCOPE),
    ("area", VOID),
    ("article", CONTAINER),
    ("aside", CONTAINER),
    ("b", FORMATTING | LEAVES_FOREIGN),
    ("base", VOID | IN_HEAD),
    ("basefont", VOID | IN_HEAD),
    ("bgsound", VOID | IN_HEAD),
    ("big", FORMATTING | LEAVES_FOREIGN),
    ("blockquote", CONTAINER | LEAVES_FOREIGN),
    ("body", LEAVES_FOREIGN),
    ("br", BLOCK | VOID | LEAVES_FOREIGN),
    ("button", BLOCK | SPECIAL),
    ("caption", TABLE_PART | SCOPE),
    ("center", CONTAINER | LEAVES_FOREIGN),
    ("cite", 0),
    ("code", FORMATTING | LEAVES_FOREIGN),
    ("col", TABLE_PART | VOID),
    ("colgroup", TABLE_PART),
    ("dd", CONTAINER | LEAVES_FOREIGN),
    ("desc", BLOCK),
    ("details", CONTAINER),
    ("dialog", CONTAINER),
    ("dir", CONTAINER),
    ("div", CONTAINER | LEAVES_FOREIGN),
    ("dl", CONTAINER | LEAVES_FOREIGN),
    ("dt", CONTAINER | LEAVES_FOREIGN),
    ("em", FORMATTING | LEAVES_FOREIGN),
    ("embed", VOID | LEAVES_FOREIGN),
    ("fieldset", CONTAINER),
    ("figcaption", CONTAINER),
    ("figure", CONTAINER),
    ("font", FORMATTING),
    ("footer", CONTAINER),
    ("foreignobject", BLOCK),
    ("form", CONTAINER),
    ("frame", VOID),
    ("frameset", 0),
    ("g", 0),
    ("h1", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("h2", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("h3", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("h4", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("h5", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("h6", CONTAINER | HEADING | LEAVES_FOREIGN),
    ("head", IN_HEAD | LEAVES_FOREIGN),
    ("header", CONTAINER),
    ("hgroup", CONTAINER),
    ("hr", CONTAINER | VOID | LEAVES_FOREIGN),
    ("html", IN_HEAD),
    ("i", FORMATTING | LEAVES_FOREIGN),
    ("iframe", RAW | HIDDEN),
    ("image", VOID),
    ("img", VOID | LEAVES_FOREIGN),
    ("input", VOID),
    ("kbd", 0),
    ("keygen", VOID),
    ("label", 0),
    ("legend", BLOCK),
    ("li", CONTAINER | LEAVES_FOREIGN),
    ("link", VOID | IN_HEAD),
    ("listing", CONTAINER | KEEPS_SPACES | LEAVES_FOREIGN),
    ("main", CONTAINER),
    ("malignmark", 0),
    ("marquee", SPECIAL | SCOPE),
    ("math", NOTABLE),
    ("menu", CONTAINER | LEAVES_FOREIGN),
    ("meta", VOID | IN_HEAD | LEAVES_FOREIGN | NOTABLE),
    ("mglyph", 0),
    ("mi", 0),
    ("mn", 0),
    ("mo", 0),
    ("ms", 0),
    ("mtext", 0),
    ("nav", CONTAINER),
    ("nobr", FORMATTING | LEAVES_FOREIGN),
    ("noembed", RAW | HIDDEN),
    ("noframes", RAW | HIDDEN | IN_HEAD),
    ("noscript", SPECIAL | IN_HEAD),
    ("object", SPECIAL | SCOPE),
    ("ol", CONTAINER | LEAVES_FOREIGN),
    ("optgroup", BLOCK),
    ("option", BLOCK),
    ("p", CONTAINER | LEAVES_FOREIGN),
    ("param", VOID),
    ("path", 0),
    ("plaintext", CONTAINER | RAW | KEEPS_SPACES),
    ("pre", CONTAINER | KEEPS_SPACES | LEAVES_FOREIGN),
    ("rp", 0),
    ("rt", 0),
    ("ruby", LEAVES_FOREIGN),
    ("s", FORMATTING | LEAVES_FOREIGN),
    ("samp", 0),
    ("script", RAW | IN_HEAD),
    ("search", CONTAINER),
    ("section", CONTAINER),
    ("select", BLOCK | SPECIAL | SCOPE),
    ("small", FORMATTING | LEAVES_FOREIGN),
    ("source", VOID),
    ("span", LEAVES_FOREIGN),
    ("strike", FORMATTING | LEAVES_FOREIGN),
    ("strong", FORMATTING | LEAVES_FOREIGN),
    ("style", RAW | IN_HEAD),
    ("sub", LEAVES_FOREIGN),
    ("summary", CONTAINER),
    ("sup", LEAVES_FOREIGN),
    ("svg", NOTABLE),
    ("table", CONTAINER | SCOPE | LEAVES_FOREIGN),
    ("tbody", TABLE_PART),
    ("td", TABLE_PART | SCOPE),
    ("template", SPECIAL | SCOPE | HIDDEN | IN_HEAD),
    ("text", BLOCK),
    ("textarea", BLOCK | RAW | KEEPS_SPACES),
    ("tfoot", TABLE_PART),
    ("th", TABLE_PART | SCOPE),
    ("thead", TABLE_PART),
    ("time", 0),
    ("title", RAW | HIDDEN | IN_HEAD),
    ("tr", TABLE_PART),
    ("track", VOID),
    ("tt", FORMATTING | LEAVES_FOREIGN),
    ("u", FORMATTING | LEAVES_FOREIGN),
    ("ul", CONTAINER | LEAVES_FOREIGN),
    ("var", LEAVES_FOREIGN),
    ("wbr", VOID),
    ("xmp", CONTAINER | RAW | KEEPS_SPACES),
];
