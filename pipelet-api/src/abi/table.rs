//! The one table that a bundle exports.

use abi_stable::library::RootModule;
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RSlice, RStr};
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings};

use super::guard::silence_guarded_panics;
use super::{HandlerClass, PipeletClass};

/// The name under which [`export!`](crate::export) publishes a bundle.
pub const ENTRY_SYMBOL: &str = "millrace_bundle_v1";

/// The version of this crate.
pub const API_VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a bundle holds. Hosts read it through [`Bundle`].
#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = Bundle)))]
#[sabi(missing_field(option))]
pub struct BundleTable {
    pub name: RStr<'static>,
    pub version: RStr<'static>,
    pub pipelets: RSlice<'static, PipeletClass>,
    #[sabi(last_prefix_field)]
    pub compound_handlers: RSlice<'static, HandlerClass>,
}

impl RootModule for Bundle {
    declare_root_module_statics! {Bundle}
    const BASE_NAME: &'static str = "millrace_bundle";
    const NAME: &'static str = "Millrace bundle";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

/// One thing that [`register!`](crate::register) added to a bundle.
#[derive(Clone, Copy)]
pub enum Part {
    Pipelet(PipeletClass),
    CompoundHandler(HandlerClass),
}

impl Bundle {
    /// Builds the table, which then lives as long as the process.
    pub fn assemble(name: &'static str, version: &'static str, parts: impl Iterator<Item = Part>) -> Self {
        silence_guarded_panics();
        let (mut pipelets, mut handlers) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Pipelet(class) => pipelets.push(class),
                Part::CompoundHandler(class) => handlers.push(class),
            }
        }
        let table = BundleTable {
            name: name.into(),
            version: version.into(),
            pipelets: RSlice::from_slice(pipelets.leak()),
            compound_handlers: RSlice::from_slice(handlers.leak()),
        };
        table.leak_into_prefix()
    }
}
