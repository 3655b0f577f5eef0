//! Stamps, which differ when what they were made of does. They are stored, so their recipes are part of the format.

use std::fs::Metadata;
use std::io::{self, Read};
use std::num::NonZeroI64;
use std::time::{Duration, SystemTime};

use pipelet_api::{Attachment, Value, json};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

pub type Stamp = NonZeroI64;

/// The longest step of the clock that file systems stamp with, and that of those which keep whole seconds.
const FINE_TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

pub fn of_bytes(bytes: &[u8]) -> Stamp {
    from_hash(xxh3_64(bytes))
}

pub fn of_values(values: impl IntoIterator<Item = Value>) -> Stamp {
    of_bytes(json::to_string(&Value::Seq(values.into_iter().collect())).as_bytes())
}

pub fn of_both(first: Stamp, second: Stamp) -> Stamp {
    of_bytes([first, second].map(|stamp| stamp.get().to_le_bytes()).as_flattened())
}

pub fn of_content(content: &Attachment) -> io::Result<Stamp> {
    let (mut stream, mut hasher, mut buffer) = (content.reader()?, Xxh3Default::new(), [0; 32 << 10]);
    loop {
        match stream.read(&mut buffer)? {
            0 => return Ok(from_hash(hasher.digest())),
            read => hasher.update(&buffer[..read]),
        }
    }
}

pub fn of_file(metadata: &Metadata) -> Stamp {
    let [modified, changed] = times(metadata);
    of_bytes([metadata.len().into(), modified, changed].map(i128::to_le_bytes).as_flattened())
}

/// A write in the same tick as the last would leave the stamp as it is, so a file is read only after that tick.
pub fn await_tick(metadata: &Metadata) {
    let [_, changed] = times(metadata);
    let tick = if changed % 1_000_000_000 == 0 { COARSE_TICK } else { FINE_TICK };
    let age = u64::try_from(nanoseconds(SystemTime::now()) - changed).map(Duration::from_nanos);
    if let Some(rest) = age.ok().and_then(|age| tick.checked_sub(age)) {
        std::thread::sleep(rest);
    }
}

fn from_hash(hash: u64) -> Stamp {
    Stamp::new(hash.cast_signed()).unwrap_or(Stamp::MAX)
}

/// Those of the last modification and of the last change of any kind, which only Unix keeps apart.
fn times(metadata: &Metadata) -> [i128; 2] {
    let modified = metadata.modified().map_or(0, nanoseconds);
    #[cfg(unix)]
    let changed = {
        use std::os::unix::fs::MetadataExt;
        i128::from(metadata.ctime()) * 1_000_000_000 + i128::from(metadata.ctime_nsec())
    };
    #[cfg(not(unix))]
    let changed = modified;
    [modified, changed]
}

fn nanoseconds(time: SystemTime) -> i128 {
    jiff::Timestamp::try_from(time).map_or(0, jiff::Timestamp::as_nanosecond)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Other values would make every stored member look changed.
    #[test]
    fn the_recipes_are_those_of_format_1() {
        let (content, facts) = (of_content(&"text".into()).ok(), of_values([7.into(), "a".into()]));
        assert_eq!(content.map(|content| of_both(content, facts).get()), Some(5_050_672_403_501_976_570));
    }
}
