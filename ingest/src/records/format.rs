use super::{Buffer, RecordError};

/// How much is read before the format is settled, however long the lines are.
const MOST_HEAD_BYTES: usize = 1 << 20;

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
            first if first.iter().take(4).any(|&byte| byte == 0) => return Err(RecordError::NotText),
            [b'<', ..] => Self::Xml,
            [b'[', ..] | [b'{'] => Self::Values,
            [b'{', .., b',' | b'{' | b'['] if buffer.pending().contains(&b'\n') => Self::Values,
            _ => return Ok(Self::Lines),
        };
        // Two whole objects follow each other only in JSON Lines, whose first line is then broken.
        read_lines(buffer, 3)?;
        let is_object = |line: &&[u8]| matches!(line.trim_ascii_end(), [b'{', .., b'}']);
        Ok(if lines(buffer).skip(1).take(2).filter(is_object).count() == 2 { Self::Lines } else { format })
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
