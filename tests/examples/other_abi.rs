//! A library that exports Millrace's symbol, with a table of another layout.
#![allow(unsafe_code)]

use abi_stable::library::{CheckTypeLayout, LibHeader, RootModule, RootModuleResult};
use abi_stable::sabi_types::VersionStrings;
use abi_stable::{StableAbi, declare_root_module_statics};

#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = Bundle)))]
pub struct BundleTable {
    #[sabi(last_prefix_field)]
    pub name: u8,
}

impl RootModule for Bundle {
    declare_root_module_statics! {Bundle}
    const BASE_NAME: &'static str = "millrace_bundle";
    const NAME: &'static str = "Millrace bundle";
    const VERSION_STRINGS: VersionStrings = VersionStrings::new("1.7.0");
}

extern "C" fn construct() -> RootModuleResult {
    panic!("a host must refuse this library before it calls anything");
}

// SAFETY: `construct` never returns.
#[unsafe(export_name = "millrace_bundle_v1")]
static HEADER: LibHeader = unsafe { LibHeader::from_constructor::<Bundle>(construct, CheckTypeLayout::Yes) };
