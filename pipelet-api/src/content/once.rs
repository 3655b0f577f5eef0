use std::io::{self, Read};
use std::sync::Mutex;

use super::{Attachment, Content, Reader};

impl Attachment {
    /// Content that can be read only once, for a [streamed](crate::MemberContent::Streamed) member.
    pub fn read_once(stream: impl Read + Send + 'static, size: Option<u64>) -> Self {
        Self::lazy(Once { stream: Mutex::new(Some(Reader::new(stream))), size })
    }
}

struct Once {
    stream: Mutex<Option<Reader>>,
    size: Option<u64>,
}

impl Content for Once {
    fn size(&self) -> Option<u64> {
        self.size
    }

    fn open(&self) -> io::Result<Reader> {
        let stream = self.stream.lock().ok().and_then(|mut stream| stream.take());
        stream.ok_or_else(|| io::Error::other("a streamed member can be read only once"))
    }
}
