//! The limits that keep an archive from unpacking without end.

/// They hold for each outermost archive, with all that is nested in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompoundLimits {
    /// How many archives may enclose a document.
    pub depth: usize,
    /// What any archive may unpack to, however small it is.
    pub free_bytes: u64,
    /// How many further bytes it may unpack to for each of its own.
    pub ratio: u64,
    /// How many records it may give inside a pipeline or a request, which hold them all at once.
    pub split_members: usize,
}

impl Default for CompoundLimits {
    fn default() -> Self {
        Self { depth: 16, free_bytes: 1 << 30, ratio: 1000, split_members: 100_000 }
    }
}

impl CompoundLimits {
    /// What an outermost archive of this size may unpack to.
    pub(super) fn allowance(&self, size: u64) -> u64 {
        self.free_bytes.saturating_add(size.saturating_mul(self.ratio))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "archives are nested more than {0} deep; if that is as it should be, raise --max-archive-depth, or limits.archive_depth under serve"
    )]
    TooDeep(usize),
    #[error(
        "{archive} would unpack to more than {allowance} bytes, beyond the expansion limit of {ratio} to 1; \
         if you trust it, raise --max-expansion, or limits.expansion under serve"
    )]
    TooLarge { archive: String, allowance: u64, ratio: u64 },
}
