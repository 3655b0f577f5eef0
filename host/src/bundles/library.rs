//! Loads one library as a bundle. This is the host's side of the plugin boundary.
#![allow(unsafe_code)]

use std::fs::File;
use std::path::Path;

use libloading::Library;
use object::{Object, ObjectSegment, ReadCache};
use pipelet_api::abi::{ALLOCATOR_SYMBOL, API_VERSION, Allocator, Bundle, ENTRY_SYMBOL, GLOBAL_ALLOCATOR};
use pipelet_api::abi_stable::StableAbi;
use pipelet_api::abi_stable::abi_stability::abi_checking::check_layout_compatibility;
use pipelet_api::abi_stable::library::{AbiHeaderRef, LibHeader};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is not a library; remove it from the plugins folder")]
    NoLibrary,
    #[error("it is truncated or damaged; copy it again")]
    Truncated,
    #[error(
        "it is not a bundle, since it exports no `{ENTRY_SYMBOL}`; its crate must call `pipelet_api::export!`"
    )]
    NoBundle,
    #[error("the system refuses it: {0}")]
    System(pipelet_api::Error),
    #[error(
        "it has another ABI, that of pipelet-api {0}; rebuild it against this host's pipelet-api {API_VERSION}"
    )]
    Abi(String),
}

pub(super) fn load(file: &Path) -> Result<Bundle, Refusal> {
    inspect(file)?;
    // SAFETY: loading runs the library's initialisers, which whoever dropped it there has asked for.
    let library = unsafe { Library::new(file) }.map_err(|error| Refusal::System(error.into()))?;
    // Values that it makes point into its code, so it is never unloaded.
    let library = Box::leak(Box::new(library));
    // SAFETY: `export!` gives this name to a function of this type.
    if let Ok(offer) = unsafe { library.get::<extern "C" fn(&'static Allocator)>(ALLOCATOR_SYMBOL) } {
        offer(&GLOBAL_ALLOCATOR);
    }
    // SAFETY: `export!` gives this name to a header, and `upgrade` checks its magic number.
    let header = unsafe { library.get::<AbiHeaderRef>(ENTRY_SYMBOL) }.map_err(|_| Refusal::NoBundle)?;
    let header = header.upgrade().map_err(|_| Refusal::Abi("of an unknown version".into()))?;
    let another_abi = || Refusal::Abi(header.version_strings().to_string());
    if !has_compatible_layout(header) {
        return Err(another_abi());
    }
    // SAFETY: the layout was just checked.
    unsafe { header.init_root_module_with_unchecked_layout() }.map_err(|_| another_abi())
}

/// The stock check accepts a newer bundle. With its sides swapped it accepts an older one, whose
/// missing methods then run their default bodies.
fn has_compatible_layout(header: &LibHeader) -> bool {
    header.layout().is_some_and(|layout| {
        header.ensure_layout::<Bundle>().is_ok() || check_layout_compatibility(layout, Bundle::LAYOUT).is_ok()
    })
}

/// Looks before loading: the loader dies of a truncated library, and would run the initialisers
/// of one that is no bundle.
fn inspect(file: &Path) -> Result<(), Refusal> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(Refusal::NoLibrary);
    }
    let content = ReadCache::new(File::open(file)?);
    object::FileKind::parse(&content)
        .map_err(|_| if metadata.len() == 0 { Refusal::Truncated } else { Refusal::NoLibrary })?;
    let library = object::File::parse(&content).map_err(|_| Refusal::Truncated)?;
    if library
        .segments()
        .map(|segment| segment.file_range())
        .any(|(start, size)| start.saturating_add(size) > metadata.len())
    {
        return Err(Refusal::Truncated);
    }
    // Mach-O puts an underscore before each name.
    let is_entry = |name: &[u8]| name.ends_with(ENTRY_SYMBOL.as_bytes());
    let exports = library.exports().map_err(|_| Refusal::Truncated)?;
    let is_bundle = exports.flatten().any(|export| export.name().name().is_some_and(is_entry));
    if is_bundle { Ok(()) } else { Err(Refusal::NoBundle) }
}
