//! A third party's compound handler: each line of a CSV file is a member.

use pipelet_api::{Attachment, CompoundHandler, Host, Member, MemberContent, Members, Result, Text};

pipelet_api::register!(CompoundHandler: Lines, "Lines.json");

struct Lines;

impl CompoundHandler for Lines {
    type Settings = ();

    fn configure((): (), _: &Host) -> Result<Self> {
        Ok(Self)
    }

    fn open(&self, _: &str, content: &Attachment) -> Result<Members> {
        let lines: Vec<String> = Text::from_utf8(content.bytes()?)?.lines().map(String::from).collect();
        Ok(Members::new(lines.into_iter().enumerate().map(|(index, line)| {
            assert!(line != "panic", "asked to panic");
            Ok(Member::new(format!("{index}.txt"), MemberContent::Readable(line.into())))
        })))
    }
}
