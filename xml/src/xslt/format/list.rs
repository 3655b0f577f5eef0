//! The `format` attribute of `xsl:number`.

use super::{Grouping, push_digits};
use crate::lexical::Cursor;

/// The zeros of the scripts whose digits are known.
const ZEROS: &str = "0\u{660}\u{6F0}\u{7C0}\u{966}\u{9E6}\u{A66}\u{AE6}\u{B66}\u{BE6}\u{C66}\u{CE6}\u{D66}\
                     \u{E50}\u{ED0}\u{F20}\u{1040}\u{17E0}\u{1810}\u{FF10}";

const ROMAN: [(u64, &str); 13] = [
    (1000, "m"),
    (900, "cm"),
    (500, "d"),
    (400, "cd"),
    (100, "c"),
    (90, "xc"),
    (50, "l"),
    (40, "xl"),
    (10, "x"),
    (9, "ix"),
    (5, "v"),
    (4, "iv"),
    (1, "i"),
];
const LARGEST_ROMAN: u64 = 5000;

pub(in crate::xslt) fn format_list(numbers: &[u64], format: &str, grouping: Option<Grouping>) -> String {
    let mut cursor = Cursor::new(format);
    let mut text = cursor.take_while(|character| !character.is_alphanumeric()).to_owned();
    let (mut separator, mut token) = (".", cursor.take_while(char::is_alphanumeric));
    for (index, &number) in numbers.iter().enumerate() {
        if index > 0 {
            // The last token, with the separator before it, serves all further numbers.
            if cursor.rest.contains(char::is_alphanumeric) {
                separator = cursor.take_while(|character| !character.is_alphanumeric());
                token = cursor.take_while(char::is_alphanumeric);
            }
            text.push_str(separator);
        }
        push_number(&mut text, number, token, grouping);
    }
    text + cursor.rest.rsplit(char::is_alphanumeric).next().unwrap_or_default()
}

/// A number that the token has no form for is written in digits.
fn push_number(text: &mut String, number: u64, token: &str, grouping: Option<Grouping>) {
    let start = text.len();
    match (token, number) {
        ("a" | "A", 1..) => push_letters(text, number),
        ("i" | "I", 1..=LARGEST_ROMAN) => push_roman(text, number),
        _ => {
            let (zero, width) = zero_of(token).map_or(('0', 1), |zero| (zero, token.chars().count()));
            push_digits(text, itoa::Buffer::new().format(number), width, zero, grouping);
        }
    }
    if matches!(token, "A" | "I") {
        text[start..].make_ascii_uppercase();
    }
}

/// The zero of a token such as `001`.
fn zero_of(token: &str) -> Option<char> {
    let mut digits = token.chars();
    let zero = char::from_u32(u32::from(digits.next_back()?) - 1)?;
    (ZEROS.contains(zero) && digits.all(|digit| digit == zero)).then_some(zero)
}

fn push_letters(text: &mut String, number: u64) {
    if number > 0 {
        push_letters(text, (number - 1) / 26);
        text.push(char::from(b'a' + ((number - 1) % 26) as u8));
    }
}

fn push_roman(text: &mut String, mut number: u64) {
    for (value, letters) in ROMAN {
        text.extend((0..number / value).map(|_| letters));
        number %= value;
    }
}
