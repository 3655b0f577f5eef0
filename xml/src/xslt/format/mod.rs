//! Numbers as text, for `format-number` and `xsl:number`.

mod decimal;
mod list;

pub(super) use decimal::DecimalFormat;
pub(super) use list::format_list;

#[derive(Clone, Copy)]
pub(super) struct Grouping {
    pub separator: char,
    /// Zero for no groups.
    pub size: usize,
}

/// Writes ASCII digits in the script whose zero is `zero`, with leading zeros up to `width`.
fn push_digits(text: &mut String, digits: &str, width: usize, zero: char, grouping: Option<Grouping>) {
    let padding = width.saturating_sub(digits.len());
    let padded = std::iter::repeat_n(b'0', padding).chain(digits.bytes());
    for (following, digit) in (0..padding + digits.len()).rev().zip(padded) {
        text.push(char::from_u32(u32::from(zero) + u32::from(digit - b'0')).unwrap_or(digit.into()));
        let ending = grouping.filter(|grouping| following > 0 && following.is_multiple_of(grouping.size));
        text.extend(ending.map(|grouping| grouping.separator));
    }
}
