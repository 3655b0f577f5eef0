//! The macros that turn a crate into a bundle.

/// Declares this crate a bundle, named and versioned as its package. Write it once, in `lib.rs`.
///
/// It defines `pub fn bundle()`, which lists everything that [`register!`](crate::register) added.
#[macro_export]
macro_rules! bundle {
    () => {
        // The collected type is the crate's own, or linked bundles would list each other's parts.
        #[doc(hidden)]
        pub(crate) struct BundlePart(pub(crate) $crate::abi::Part);
        $crate::inventory::collect!(BundlePart);

        /// The pipelets and compound handlers of this crate.
        pub fn bundle() -> $crate::abi::Bundle {
            static BUNDLE: ::std::sync::OnceLock<$crate::abi::Bundle> = ::std::sync::OnceLock::new();
            *BUNDLE.get_or_init(|| {
                let parts = $crate::inventory::iter::<BundlePart>.into_iter().map(|part| part.0);
                $crate::abi::Bundle::assemble(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"), parts)
            })
        }
    };
}

/// Adds a type to this crate's [`bundle!`], with its manifest from the crate's `SMILA-INF` folder.
///
/// ```text
/// register!(Pipelet: Stamp, "Stamp.json");
/// register!(BatchPipelet: Indexer, "Indexer.json");
/// register!(CompoundHandler: Zip, "Zip.json");
/// ```
#[macro_export]
#[allow(clippy::crate_in_macro_def, reason = "the part belongs to the calling crate's bundle")]
macro_rules! register {
    (Pipelet: $type:ty, $manifest:literal) => {
        $crate::register!(@part Pipelet, $crate::abi::PipeletClass::new::<$type>, $manifest);
    };
    (BatchPipelet: $type:ty, $manifest:literal) => {
        $crate::register!(@part Pipelet, $crate::abi::PipeletClass::batched::<$type>, $manifest);
    };
    (CompoundHandler: $type:ty, $manifest:literal) => {
        $crate::register!(@part CompoundHandler, $crate::abi::HandlerClass::new::<$type>, $manifest);
    };
    (@part $kind:ident, $class:expr, $manifest:literal) => {
        $crate::inventory::submit!(crate::BundlePart($crate::abi::Part::$kind($class(include_str!(
            concat!(env!("CARGO_MANIFEST_DIR"), "/SMILA-INF/", $manifest)
        )))));
    };
}

/// Makes a `cdylib` loadable: `export!(bundle)`, with the function that [`bundle!`] defined.
///
/// It also sets the global allocator, to the host's.
#[macro_export]
macro_rules! export {
    ($bundle:path) => {
        const _: () = {
            use $crate::abi_stable::library::{CheckTypeLayout, LibHeader, RootModuleResult};
            use $crate::abi_stable::prefix_type::PrefixRefTrait;

            #[cfg(panic = "abort")]
            compile_error!("a bundle must not set panic = \"abort\": one bad record would end the host");

            #[global_allocator]
            static ALLOCATOR: $crate::abi::BundleAllocator = $crate::abi::BundleAllocator;

            // SAFETY: the name is Millrace's own.
            #[unsafe(export_name = "millrace_allocator_v1")]
            extern "C" fn offer_allocator(allocator: &'static $crate::abi::Allocator) {
                $crate::abi::BundleAllocator::offer(allocator);
            }

            extern "C" fn construct() -> RootModuleResult {
                let bundle: $crate::abi::Bundle = $bundle();
                // SAFETY: the header below names the type that is erased here.
                RootModuleResult::ROk(unsafe { bundle.to_prefix_ref().cast() })
            }

            // SAFETY: `construct` gives a `Bundle`, and the name is Millrace's own.
            #[unsafe(export_name = "millrace_bundle_v1")]
            static HEADER: LibHeader = unsafe {
                LibHeader::from_constructor::<$crate::abi::Bundle>(construct, CheckTypeLayout::Yes)
            };
        };
    };
}
