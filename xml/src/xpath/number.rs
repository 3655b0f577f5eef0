//! Numbers as XPath reads, writes and rounds them.

/// Plain decimal notation with as few digits as tell the number apart: `10`, never `10.0` or `1e1`.
pub fn number_to_string(number: f64) -> String {
    match number {
        f64::INFINITY => "Infinity".to_owned(),
        f64::NEG_INFINITY => "-Infinity".to_owned(),
        // The pattern also matches negative zero.
        0.0 => "0".to_owned(),
        _ => number.to_string(),
    }
}

/// Reads digits with an optional point and minus sign, between white space. All else is NaN.
pub fn string_to_number(text: &str) -> f64 {
    let text = text.trim_matches(crate::lexical::is_space);
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    // Rust reads more than XPath does: exponents, `+`, `inf`.
    if unsigned.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) {
        text.parse().unwrap_or(f64::NAN)
    } else {
        f64::NAN
    }
}

/// Halves go towards positive infinity, and a zero keeps the sign of what was rounded.
pub(crate) fn round(number: f64) -> f64 {
    let floor = number.floor();
    let nearest = if number - floor >= 0.5 { floor + 1.0 } else { floor };
    nearest.copysign(number)
}

pub(super) fn is_true(number: f64) -> bool {
    number != 0.0 && !number.is_nan()
}
