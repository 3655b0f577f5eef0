//! Durations and deadlines. The interpreter says when a timer is due, and a driver's clock makes that a time.

use jiff::fmt::temporal::{Pieces, SpanParser};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Span, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Fault;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Due {
    At(Timestamp),
    /// Counted from when the timer is set.
    After(Span),
    /// One interval after it was last due. Beats that have been missed are left out.
    Again {
        last: Timestamp,
        interval: Span,
    },
}

impl Due {
    /// When a timer that is set `now` fires. Months and days are those of UTC.
    pub fn resolve(self, now: Timestamp) -> Timestamp {
        let after =
            |start: Timestamp, span| start.to_zoned_datetime(TimeZone::UTC).saturating_add(span).timestamp();
        match self {
            Self::At(deadline) => deadline,
            Self::After(span) => after(now, span),
            Self::Again { last, interval } if after(last, interval) > now => after(last, interval),
            Self::Again { interval, .. } => after(now, interval),
        }
    }
}

/// An `xsd:duration`.
pub(crate) fn duration(text: &str) -> Result<Span, Fault> {
    SpanParser::new().parse_span(text.trim()).map_err(|_| invalid(text, "an xsd:duration, such as PT30S"))
}

/// An `xsd:dateTime` or `xsd:date`. Without a zone it is in UTC.
pub(crate) fn deadline(text: &str) -> Result<Timestamp, Fault> {
    let read = |text: &str| {
        let (date, rest) = text.split_at_checked("2000-01-01".len())?;
        let (full, extra_days) = match rest.strip_prefix("T24:00:00") {
            Some(zone) => (format!("{date}T00:00:00{zone}"), 1),
            None if rest.starts_with('T') => (text.into(), 0),
            None => (format!("{date}T00:00:00{rest}"), 0),
        };
        let pieces = Pieces::parse(&full).ok()?;
        let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
        // Only the last day of the year 9999 lies beyond what a timestamp holds.
        let time = offset.to_timestamp(pieces.date().to_datetime(pieces.time()?)).unwrap_or(Timestamp::MAX);
        time.saturating_add(SignedDuration::from_hours(24 * extra_days)).ok()
    };
    read(text.trim()).ok_or_else(|| invalid(text, "an xsd:dateTime or xsd:date"))
}

fn invalid(text: &str, expected: &str) -> Fault {
    Fault::standard("invalidExpressionValue", format_args!("`{text}` is not {expected}"))
}

/// An `xsd:duration`, or numbers with the units `y`, `M`, `w`, `d`, `h`, `m` and `s`. A lone number is seconds.
pub(crate) fn period(text: &str) -> Option<Span> {
    let text = text.trim();
    let spelled = match text.chars().last()? {
        _ if text.starts_with('P') => text.into(),
        '0'..='9' => format!("{text}s"),
        _ => text.replace('M', "mo"),
    };
    spelled.parse().ok().filter(|span: &Span| !span.is_negative())
}
