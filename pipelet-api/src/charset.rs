//! The charset of names in an archive, for a handler's `nameCharset`.

use std::borrow::Cow;
use std::str::FromStr;

use encoding_rs::Encoding;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// One of the web's charsets, or a DOS code page. It is parsed from its name.
#[derive(Clone, Copy)]
pub struct Charset(Table);

#[derive(Clone, Copy)]
enum Table {
    Dos(&'static TableType),
    Web(&'static Encoding),
}

#[derive(Debug, thiserror::Error)]
#[error("nameCharset: `{0}` is not a known charset; use a name such as Shift_JIS, GBK, EUC-KR or CP850")]
pub struct UnknownCharset(String);

impl FromStr for Charset {
    type Err = UnknownCharset;

    fn from_str(label: &str) -> Result<Self, UnknownCharset> {
        let name = label.trim().to_ascii_lowercase();
        let page: Option<u16> =
            name.strip_prefix("cp").or_else(|| name.strip_prefix("ibm")).and_then(|it| it.parse().ok());
        let web = match page {
            Some(932) => Some(encoding_rs::SHIFT_JIS),
            Some(936) => Some(encoding_rs::GBK),
            Some(949) => Some(encoding_rs::EUC_KR),
            Some(950) => Some(encoding_rs::BIG5),
            _ => Encoding::for_label(name.as_bytes()).filter(|encoding| encoding.is_ascii_compatible()),
        };
        let dos = || DECODING_TABLE_CP_MAP.get(&page?).map(Table::Dos);
        web.map(Table::Web).or_else(dos).map(Self).ok_or_else(|| UnknownCharset(label.to_owned()))
    }
}

impl Charset {
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match self.0 {
            Table::Dos(table) => table.decode_string_lossy(bytes).into(),
            Table::Web(encoding) => encoding.decode_without_bom_handling(bytes).0,
        }
    }
}
