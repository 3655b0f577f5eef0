//! Reads members' times.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rawzip::ZipFileHeaderRecord;
use rawzip::time::ZipDateTimeKind;

/// Milliseconds since 1970. Without an extended or NTFS field there is only the DOS time, which
/// names no zone and is taken as local.
pub fn modified(entry: &ZipFileHeaderRecord, local_zone: &TimeZone) -> Option<i64> {
    let time = entry.last_modified();
    let civil = DateTime::new(
        time.year().try_into().ok()?,
        time.month().cast_signed(),
        time.day().cast_signed(),
        time.hour().cast_signed(),
        time.minute().cast_signed(),
        time.second().cast_signed(),
        time.nanosecond().cast_signed(),
    );
    let zone = if matches!(time, ZipDateTimeKind::Utc(_)) { &TimeZone::UTC } else { local_zone };
    Some(zone.to_timestamp(civil.ok()?).ok()?.as_millisecond())
}
