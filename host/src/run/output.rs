//! What a worker makes of a stretch of the input.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::AddAssign;

use millrace_engine::Fault;
use millrace_ingest::delta::{Mark, StateError};
use millrace_ingest::{PORTION_BYTES, Place};
use pipelet_api::Record;
use pipelet_api::json::RecordWriter;

/// Past this, encoded results wait in a temporary file.
const MOST_IN_MEMORY: usize = 8 << 20;

#[derive(Default)]
pub(super) struct Output {
    pub(super) lines: Lines,
    pub(super) failures: Vec<Failed>,
    pub(super) counts: Counts,
    /// Each with the rank of the item before it.
    pub(super) marks: Vec<(u64, Mark)>,
    /// Why the records could not be let into the pipeline.
    pub(super) broken: Option<StateError>,
}

impl Output {
    /// Takes the results, each with the index of its input's rank and place.
    pub(super) fn encode(
        &mut self,
        results: &mut Vec<(usize, Record)>,
        places: &[(u64, Place)],
        writer: &RecordWriter,
    ) {
        for (input, record) in &*results {
            match self.lines.push(record, writer) {
                Ok(()) => self.counts.written += 1,
                Err(cause) => {
                    let ((rank, place), id) = (places[*input].clone(), record.id().map(Into::into));
                    self.failures.push(Failed { rank, place, id, cause: Cause::Transfer(cause.to_string()) });
                }
            }
        }
        results.clear();
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Counts {
    pub(super) read: u64,
    pub(super) written: u64,
    pub(super) skipped: u64,
    pub(super) failed: u64,
    pub(super) unchanged: u64,
    pub(super) deleted: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.read += more.read;
        self.written += more.written;
        self.skipped += more.skipped;
        self.failed += more.failed;
        self.unchanged += more.unchanged;
        self.deleted += more.deleted;
    }
}

/// An item that gave no result.
pub(super) struct Failed {
    /// Its place in the worker's input, which is the order of the report.
    pub(super) rank: u64,
    pub(super) place: Place,
    pub(super) id: Option<String>,
    pub(super) cause: Cause,
}

pub(super) enum Cause {
    /// It could not be read, or written.
    Transfer(String),
    Pipeline(Fault),
}

/// JSON Lines: first what is in the file, then what is in memory.
#[derive(Default)]
pub(super) struct Lines {
    spilled: Option<File>,
    spilled_length: u64,
    bytes: Vec<u8>,
}

impl Lines {
    /// If it fails, nothing of the record stays.
    #[inline]
    pub(super) fn push(&mut self, record: &Record, writer: &RecordWriter) -> io::Result<()> {
        if self.bytes.capacity() == 0 {
            self.bytes.reserve(PORTION_BYTES + PORTION_BYTES / 4);
        }
        let start = self.spilled_length + self.bytes.len() as u64;
        let mut spill = |bytes: &mut Vec<u8>| {
            if bytes.len() > MOST_IN_MEMORY {
                let file = match &mut self.spilled {
                    Some(file) => file,
                    none => none.insert(tempfile::tempfile()?),
                };
                file.seek(SeekFrom::Start(self.spilled_length))?;
                file.write_all(bytes)?;
                self.spilled_length += bytes.len() as u64;
                bytes.clear();
            }
            Ok(())
        };
        let written =
            spill(&mut self.bytes).and_then(|()| writer.write_in_parts(record, &mut self.bytes, spill));
        match written {
            Ok(()) => self.bytes.push(b'\n'),
            Err(_) => {
                self.spilled_length = self.spilled_length.min(start);
                self.bytes.truncate((start - self.spilled_length) as usize);
            }
        }
        written
    }

    /// Gives back the room that was reserved, if little of it is used.
    pub(super) fn shrink(&mut self) {
        if self.bytes.len() < PORTION_BYTES / 8 {
            self.bytes = self.bytes.as_slice().into();
        }
    }

    /// Lines that have spilled count as too many to keep.
    pub(super) fn memory(&self) -> usize {
        if self.spilled.is_some() { usize::MAX } else { self.bytes.capacity() }
    }

    pub(super) fn write_to(self, out: &mut dyn Write) -> io::Result<()> {
        if let Some(mut file) = self.spilled {
            file.rewind()?;
            io::copy(&mut io::Read::take(file, self.spilled_length), out)?;
        }
        out.write_all(&self.bytes)
    }
}
