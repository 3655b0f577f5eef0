//! Text, maps and attachments.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::io::{self, Read, Seek, SeekFrom};

use pipelet_api::{Attachment, Bytes, Content, Map, RandomAccess, Reader, Text, Value, testing};

#[test]
fn the_layout_is_small() {
    assert_eq!([size_of::<Text>(), size_of::<Value>(), size_of::<pipelet_api::Record>()], [24, 40, 64]);
}

#[test]
fn every_slice_equals_the_same_text_made_afresh_and_outlives_its_source() {
    let source = "0123456789abcdefghijklmnopqrstuvwxyzé😀ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let borders: Vec<_> = (0..=source.len()).filter(|at| source.is_char_boundary(*at)).collect();
    let ranges: Vec<_> = borders
        .iter()
        .flat_map(|&end| borders.iter().take_while(move |&&start| start <= end).map(move |&start| start..end))
        .collect();
    let slices: Vec<_> = {
        let text = Text::from(source);
        ranges.iter().map(|range| text.slice(range.clone())).collect()
    };
    std::thread::scope(|scope| {
        scope.spawn(|| drop(slices.clone()));
        for (slice, range) in slices.iter().zip(ranges) {
            assert_eq!(slice.as_str(), &source[range.clone()]);
            assert_eq!(*slice, Text::from(&source[range]));
            assert_ne!(*slice, Text::from(format!("{slice}\0")));
        }
    });
}

#[test]
#[should_panic = "whole characters"]
fn a_slice_cannot_split_a_character() {
    Text::from("é").slice(0..1);
}

#[test]
fn bytes_that_are_not_utf8_are_no_text() {
    assert_eq!(Text::from_utf8(Bytes::from(&b"ab\xff"[..])).unwrap_err().valid_up_to(), 2);
}

#[test]
fn a_map_keeps_its_order_and_add_always_leaves_a_list() {
    let mut map = Map::from_iter([("a", 1), ("b", 2), ("c", 3)]);
    map.set("a", "first");
    map.remove("b");
    map.add("c", 4);
    map.add("d", 5);
    assert_eq!(pipelet_api::json::to_string(&map.into()), r#"{"a":"first","c":[3,4],"d":[5]}"#);
}

struct Stream(&'static str);

impl Content for Stream {
    fn size(&self) -> Option<u64> {
        None
    }

    fn open(&self) -> io::Result<Reader> {
        assert!(!self.0.is_empty(), "asked to");
        Ok(Reader::new(self.0.as_bytes()))
    }
}

#[test]
fn a_stream_can_be_read_twice_and_at_any_offset() {
    let attachment = Attachment::lazy(Stream("abcdef"));
    assert_eq!(&*attachment.bytes().unwrap(), b"abcdef");
    let mut cursor = attachment.random_access(&testing::host()).unwrap().part(1, 4).unwrap().cursor();
    cursor.seek(SeekFrom::End(-2)).unwrap();
    assert_eq!(io::read_to_string(cursor).unwrap(), "de");
}

#[test]
fn a_part_beyond_the_end_is_an_error() {
    let content = RandomAccess::from(Bytes::from(&b"abc"[..]));
    assert!(content.part(2, 2).is_err() && content.part(u64::MAX, 2).is_err());
    assert_eq!(content.part(3, 0).unwrap().cursor().read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_panic_while_content_is_read_is_an_error() {
    assert!(Attachment::lazy(Stream("")).bytes().unwrap_err().to_string().contains("asked to"));
}
