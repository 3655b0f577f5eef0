//! What one handler's members become.

use pipelet_api::{Map, Member, MemberContent, Text};

use super::gathering::{Mismatch, Type};
use super::{CONTENT, Fact, Gathered};
use crate::Filter;

/// The default takes every member as it is.
#[derive(Clone, Debug)]
pub struct MemberRules {
    pub(crate) gathered: Vec<Gathered>,
    pub(crate) filter: MemberFilter,
    pub(super) content: Text,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MemberFilter {
    /// For a member's path in its compound.
    pub globs: Filter,
    /// Folders are left out, and nested compounds stay whole.
    pub is_flat: bool,
}

impl Default for MemberRules {
    fn default() -> Self {
        Self { gathered: Vec::new(), filter: MemberFilter::default(), content: CONTENT.into() }
    }
}

impl MemberRules {
    /// What stands for the member's path in its ID, if there are key attributes and it has them all.
    pub(crate) fn key(&self, member: &Member) -> Option<String> {
        let size = || match member.content() {
            MemberContent::Readable(content) | MemberContent::Streamed(content) => content.size(),
            MemberContent::Unreadable(_) | MemberContent::Skipped => None,
        };
        let text = |it: &Gathered| Some(it.fact.of(member, size())?.to_str()?.into_owned());
        let parts: Vec<_> = self.gathered.iter().filter(|it| it.is_key).map(text).collect::<Option<_>>()?;
        (!parts.is_empty()).then(|| parts.join("/"))
    }

    /// The attachment for a member's bytes.
    pub(crate) fn content(&self) -> &Text {
        self.gathered.iter().rfind(|it| it.fact == Fact::Content).map_or(&self.content, |it| &it.name)
    }

    pub(crate) fn gather(
        &self,
        member: &Member,
        size: u64,
        mime_type: &str,
        record: &mut Map,
    ) -> Result<(), Mismatch> {
        for Gathered { name, fact, kind, .. } in &self.gathered {
            let value =
                if *fact == Fact::MimeType { Some(mime_type.into()) } else { fact.of(member, Some(size)) };
            if let Some(value) = value {
                record.set(name, Type::convert(*kind, name, value)?);
            }
        }
        Ok(())
    }
}
