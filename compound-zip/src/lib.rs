//! Opens zip and jar archives.
//!
//! Listing reads only the archive's directory. A member is unpacked when someone asks for its
//! bytes, on their thread, and is always checked against its declared size and checksum.

mod archive;
mod checked;
mod cipher;
mod error;
mod layout;
mod listing;
mod member;
mod method;
mod name;
mod time;

use jiff::tz::TimeZone;
use pipelet_api::{Attachment, CompoundHandler, Host, Members, Result};

use archive::Archive;
use listing::{Listing, Options};

pipelet_api::bundle!();
pipelet_api::register!(CompoundHandler: ZipHandler, "ZipCompoundHandler.json");

/// The compound handler for zip and jar.
pub struct ZipHandler {
    options: Options,
    host: Host,
}

/// The parameters of [`ZipHandler`], as its manifest describes them.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    name_charset: Option<String>,
    password: Option<String>,
}

impl CompoundHandler for ZipHandler {
    type Settings = Settings;

    fn configure(settings: Settings, host: &Host) -> Result<Self> {
        let charset = settings.name_charset.as_deref().unwrap_or("CP437").parse()?;
        let password = settings.password.map(|password| password.as_bytes().into());
        Ok(Self {
            options: Options { charset, local_zone: TimeZone::system(), password },
            host: host.clone(),
        })
    }

    fn open(&self, _name: &str, content: &Attachment) -> Result<Members> {
        let archive = Archive::locate(content.random_access(&self.host)?)?;
        Ok(Members::new(Listing::new(archive, self.options.clone())?))
    }
}
