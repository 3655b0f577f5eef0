//! `format-number`, whose pictures are those of Java 1.1's `DecimalFormat`.

use std::borrow::Cow;
use std::iter::Peekable;
use std::str::Chars;

use super::{Grouping, push_digits};

/// From here on, an `f64` has no fraction.
const WHOLE: f64 = (1u64 << 52) as f64;

#[derive(Clone, PartialEq, Eq)]
pub(in crate::xslt) struct DecimalFormat {
    pub decimal_separator: char,
    pub grouping_separator: char,
    pub minus_sign: char,
    pub percent: char,
    pub per_mille: char,
    pub zero_digit: char,
    pub digit: char,
    pub pattern_separator: char,
    pub infinity: Cow<'static, str>,
    pub not_a_number: Cow<'static, str>,
}

impl Default for DecimalFormat {
    fn default() -> Self {
        Self {
            decimal_separator: '.',
            grouping_separator: ',',
            minus_sign: '-',
            percent: '%',
            per_mille: '‰',
            zero_digit: '0',
            digit: '#',
            pattern_separator: ';',
            infinity: "Infinity".into(),
            not_a_number: "NaN".into(),
        }
    }
}

/// The part of a picture for one sign.
#[derive(Default)]
struct Picture {
    prefix: String,
    suffix: String,
    /// 100 for per cent, 1000 for per mille.
    factor: Option<f64>,
    least_whole: usize,
    least_fraction: usize,
    most_fraction: usize,
    group_size: Option<usize>,
    has_point: bool,
}

type Symbols<'p> = Peekable<Chars<'p>>;

impl DecimalFormat {
    /// Gives nothing if the picture is malformed.
    pub fn format(&self, number: f64, picture: &str) -> Option<String> {
        let mut symbols = picture.chars().peekable();
        let mut picture = self.picture(&mut symbols)?;
        let has_negative = symbols.next().is_some() && symbols.peek().is_some();
        let negative = if has_negative { Some(self.picture(&mut symbols)?) } else { None };
        if symbols.next().is_some() {
            return None;
        }
        if number.is_nan() {
            return Some(self.not_a_number.to_string());
        }
        if number < 0.0 {
            match negative
                .filter(|negative| negative.prefix != picture.prefix || negative.suffix != picture.suffix)
            {
                Some(Picture { prefix, suffix, factor, .. }) => {
                    picture = Picture { prefix, suffix, factor, ..picture }
                }
                None => picture.prefix.insert(0, self.minus_sign),
            }
        }
        let mut text = std::mem::take(&mut picture.prefix);
        match number.abs() * picture.factor.unwrap_or(1.0) {
            f64::INFINITY => text.push_str(&self.infinity),
            magnitude => self.push_magnitude(&mut text, magnitude, &picture),
        }
        Some(text + &picture.suffix)
    }

    fn push_magnitude(&self, text: &mut String, magnitude: f64, picture: &Picture) {
        let scale = 10f64.powi(picture.most_fraction.try_into().unwrap_or(i32::MAX));
        let rounded = if magnitude * scale < WHOLE { (magnitude * scale).round() / scale } else { magnitude };
        let digits = rounded.to_string();
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        let fraction = fraction[..fraction.len().min(picture.most_fraction)].trim_end_matches('0');
        let padding = picture.least_fraction.saturating_sub(fraction.len());
        let has_fraction = fraction.len() + padding > 0;

        let whole = if picture.least_fraction > 0 { whole.trim_start_matches('0') } else { whole };
        let grouping = picture.group_size.map(|size| Grouping { separator: self.grouping_separator, size });
        push_digits(text, whole, picture.least_whole, self.zero_digit, grouping);
        if has_fraction || (picture.has_point && picture.most_fraction == 0) {
            text.push(self.decimal_separator);
        }
        push_digits(text, fraction, 0, self.zero_digit, None);
        push_digits(text, "", padding, self.zero_digit, None);
    }

    /// Reads up to the pattern separator.
    fn picture(&self, symbols: &mut Symbols<'_>) -> Option<Picture> {
        let mut picture = Picture::default();
        picture.prefix = self.affix(symbols, &mut picture.factor)?;
        while let Some(symbol) = symbols.next_if(|&symbol| self.is_numeric(symbol)) {
            let is_zero = symbol == self.zero_digit;
            if symbol == self.decimal_separator && !picture.has_point {
                picture.has_point = true;
            } else if symbol == self.grouping_separator && !picture.has_point {
                picture.group_size = Some(0);
            } else if !is_zero && symbol != self.digit {
                return None;
            } else if picture.has_point {
                (!is_zero || picture.least_fraction == picture.most_fraction).then_some(())?;
                picture.least_fraction += usize::from(is_zero);
                picture.most_fraction += 1;
            } else {
                (is_zero || picture.least_whole == 0).then_some(())?;
                picture.least_whole += usize::from(is_zero);
                picture.group_size = picture.group_size.map(|size| size + 1);
            }
        }
        picture.suffix = self.affix(symbols, &mut picture.factor)?;
        symbols.peek().is_none_or(|&symbol| symbol == self.pattern_separator).then_some(picture)
    }

    /// Reads a prefix or a suffix, in which apostrophes quote the special characters.
    fn affix(&self, symbols: &mut Symbols<'_>, factor: &mut Option<f64>) -> Option<String> {
        let (mut text, mut is_quoted) = (String::new(), false);
        while let Some(symbol) = symbols
            .next_if(|&symbol| is_quoted || !(self.is_numeric(symbol) || symbol == self.pattern_separator))
        {
            if symbol == '\'' && symbols.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
                continue;
            }
            let named = [(self.percent, 100.0), (self.per_mille, 1000.0)]
                .into_iter()
                .find(|&(sign, _)| sign == symbol);
            if let Some((_, named)) = named.filter(|_| !is_quoted) {
                factor.replace(named).is_none().then_some(())?;
            }
            text.push(symbol);
        }
        (!is_quoted).then_some(text)
    }

    fn is_numeric(&self, symbol: char) -> bool {
        [self.digit, self.zero_digit, self.decimal_separator, self.grouping_separator].contains(&symbol)
    }
}
