use super::{Buffer, RecordError};

/// How much is read before the format is settled, however long the lines are.
const MOST_HEAD_BYTES: usize = 1 << 20;
const GZIP: &[u8] = b"\x1f\x8b";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Lines,
    /// An array, or records that span lines.
    Values,
    Xml,
}

impl Format {
    pub(super) fn of(buffer: &mut Buffer) -> Result<Self, RecordError> {
        read_lines(buffer, 1)?;
        let format = match lines(buffer).next().map(<[u8]>::trim_ascii).unwrap_or_default() {
            first if first.iter().take(8).any(|&byte| byte == 0) || first.starts_with(GZIP) => {
                return Err(RecordError::NotText);
            }
            first if [&b"<?xml"[..], b"<Record"].iter().any(|start| first.starts_with(start)) => {
                return Ok(Self::Xml);
            }
            [b'<', ..] => Self::Xml,
            [b'[', ..] | [b'{'] => Self::Values,
            [b'{', .., b',' | b'{' | b'['] if buffer.pending().contains(&b'\n') => Self::Values,
            // Lines that end in a carriage return alone.
            first if memchr::memmem::find(first, b"}\r{").is_some() => Self::Values,
            _ => return Ok(Self::Lines),
        };
        // Two whole objects follow each other only in JSON Lines, whose start is then broken.
        read_lines(buffer, 3)?;
        let is_object = |line: &[u8]| matches!(line.trim_ascii_end(), [b'{', .., b'}']);
        let mut pairs = lines(buffer).zip(lines(buffer).skip(1));
        Ok(if pairs.any(|(line, next)| is_object(line) && is_object(next)) { Self::Lines } else { format })
    }
}

/// Waits for no more than `count` lines, since the input may be a slow pipe.
fn read_lines(buffer: &mut Buffer, count: usize) -> Result<(), RecordError> {
    let has_enough = |buffer: &Buffer| lines(buffer).nth(count - 1).is_some_and(|last| last.ends_with(b"\n"));
    while buffer.pending().len() < MOST_HEAD_BYTES && !has_enough(buffer) && buffer.fill()? {}
    Ok(())
}

/// Those that are not blank, with their ends.
fn lines(buffer: &Buffer) -> impl Iterator<Item = &[u8]> {
    buffer.pending().split_inclusive(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty())
}
