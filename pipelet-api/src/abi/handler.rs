//! Carries compound handlers across the boundary.

use abi_stable::StableAbi;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RBox, RResult, RStr};

use super::objects::{RawHandler, RawHandler_TO};
use super::{Guarded, guard};
use crate::{Attachment, CompoundHandler, Error, Host, Map, Members, Result, settings};

/// A compound handler's manifest, and the way to make instances of it.
#[repr(C)]
#[derive(Clone, Copy, StableAbi)]
pub struct HandlerClass {
    manifest: RStr<'static>,
    create: extern "C" fn(&Map, &Host) -> RResult<HandlerInstance, Error>,
}

impl HandlerClass {
    pub const fn new<H: CompoundHandler>(manifest: &'static str) -> Self {
        Self { manifest: RStr::from_str(manifest), create: create::<H> }
    }

    /// The JSON of the manifest that the bundle was built with.
    pub fn manifest(&self) -> &'static str {
        self.manifest.as_str()
    }

    pub fn instantiate(&self, configuration: &Map, host: &Host) -> Result<HandlerInstance> {
        (self.create)(configuration, host).into()
    }
}

/// A configured compound handler.
#[repr(C)]
#[derive(StableAbi)]
pub struct HandlerInstance(RawHandler_TO<'static, RBox<()>>);

impl HandlerInstance {
    pub fn open(&self, name: &str, content: &Attachment) -> Result<Members> {
        self.0.open(name.into(), content).into()
    }

    pub fn flush(&self) -> Result<()> {
        self.0.flush().into()
    }

    pub fn close(&self) -> Result<()> {
        self.0.close().into()
    }
}

extern "C" fn create<H: CompoundHandler>(
    configuration: &Map,
    host: &Host,
) -> RResult<HandlerInstance, Error> {
    guard(|| {
        let handler = H::configure(settings::read(configuration)?, host)?;
        Ok(HandlerInstance(RawHandler_TO::from_value(Guarded::new(handler), TD_Opaque)))
    })
    .into()
}

impl<H: CompoundHandler> RawHandler for Guarded<H> {
    fn open(&self, name: RStr<'_>, content: &Attachment) -> RResult<Members, Error> {
        guard(|| self.get().open(&name, content)).into()
    }

    fn flush(&self) -> RResult<(), Error> {
        guard(|| self.get().flush()).into()
    }

    fn close(&self) -> RResult<(), Error> {
        guard(|| self.get().close()).into()
    }
}
