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
        let dos = || {
            let label = label.trim().to_ascii_lowercase();
            let number = label.strip_prefix("cp").or_else(|| label.strip_prefix("ibm"))?;
            DECODING_TABLE_CP_MAP.get(&number.parse().ok()?).map(Table::Dos)
        };
        let web = Encoding::for_label_no_replacement(label.as_bytes()).map(Table::Web);
        web.or_else(dos).map(Self).ok_or_else(|| UnknownCharset(label.to_owned()))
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
