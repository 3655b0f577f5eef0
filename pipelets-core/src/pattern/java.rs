//! Rewrites the parts of a Java regular expression that Rust's syntax lacks or reads otherwise.

pub(super) struct Translated {
    pub(super) source: String,
    /// It has a quantifier like `*+`, which the linear engine would take for two.
    pub(super) possessive: bool,
}

/// Java's flag for Unicode classes. In Rust's syntax it would swap greedy and lazy.
const UNICODE_CLASSES: &str = "(?U)";

pub(super) fn translate(pattern: &str) -> Translated {
    let unicode = pattern.starts_with(UNICODE_CLASSES);
    let mut rest = pattern.trim_start_matches(UNICODE_CLASSES).chars();
    let mut translated = Translated { source: String::new(), possessive: false };
    let mut open_classes = 0_usize;
    while let Some(character) = rest.next() {
        match character {
            '\\' => {
                let (source, after) = escape(rest.as_str(), unicode);
                translated.source.push_str(&source);
                rest = after.chars();
                continue;
            }
            '[' => open_classes += 1,
            ']' => open_classes = open_classes.saturating_sub(1),
            '*' | '+' | '?' | '}' if open_classes == 0 => {
                translated.possessive |= rest.as_str().starts_with('+')
            }
            _ => {}
        }
        translated.source.push(character);
    }
    translated
}

/// Translates the escape that follows a backslash, and gives the rest.
fn escape(text: &str, unicode: bool) -> (String, &str) {
    let mut rest = text.chars();
    let Some(letter) = rest.next() else { return ("\\".into(), "") };
    let rest = rest.as_str();
    let class = |members: &str| format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" });
    let source = match letter {
        'Q' => {
            let (quoted, rest) = rest.split_once("\\E").unwrap_or((rest, ""));
            return (regex_syntax::escape(quoted), rest);
        }
        'p' | 'P'
            if let Some((name, rest)) = rest.strip_prefix('{').and_then(|rest| rest.split_once('}')) =>
        {
            let source = match posix_class(name) {
                Some(posix) => class(&format!("[:{posix}:]")),
                None => format!("\\{letter}{{{name}}}"),
            };
            return (source, rest);
        }
        'd' | 'D' if !unicode => class("0-9"),
        'w' | 'W' if !unicode => class("0-9A-Za-z_"),
        's' | 'S' if !unicode => class(r"\t-\r\x20"),
        'h' | 'H' => class(r"\t\p{Zs}"),
        'v' | 'V' => class(r"\n-\r\x{85}\x{2028}\x{2029}"),
        'R' => r"(?:\r\n|[\n-\r\x{85}\x{2028}\x{2029}])".into(),
        // Rust reads these two as the edges of a word.
        '<' | '>' => letter.into(),
        _ => format!("\\{letter}"),
    };
    (source, rest)
}

fn posix_class(name: &str) -> Option<String> {
    const NAMES: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl",
        "XDigit", "Space",
    ];
    NAMES.contains(&name).then(|| name.to_ascii_lowercase())
}
