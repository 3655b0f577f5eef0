//! A panic must be caught on the side of the boundary where it happens: crossing it ends the process.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Error, Result};

thread_local! {
    static GUARDED: Cell<bool> = const { Cell::new(false) };
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work`, and turns a panic into an error.
#[inline(always)]
pub(crate) fn guard<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let before = GUARDED.replace(true);
    let mut outcome = None;
    let caught = panic::catch_unwind(AssertUnwindSafe(|| outcome = Some(work())));
    GUARDED.set(before);
    outcome.unwrap_or_else(|| Err(describe(caught.err())))
}

#[cold]
fn describe(payload: Option<Box<dyn Any + Send>>) -> Error {
    let text = |payload: &(dyn Any + Send)| {
        payload
            .downcast_ref::<String>()
            .cloned()
            .or_else(|| payload.downcast_ref::<&str>().map(|text| (*text).into()))
    };
    let message = payload.as_deref().and_then(text).unwrap_or_else(|| {
        // Dropping a payload of any other type could panic again.
        std::mem::forget(payload);
        "no message".into()
    });
    match PLACE.take() {
        Some(place) => Error::new(format_args!("panicked at {place}: {message}")),
        None => Error::new(format_args!("panicked: {message}")),
    }
}

/// A guarded panic is reported as an error, so it should not be printed as well.
pub(super) fn silence_guarded_panics() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match GUARDED.get() {
            true => PLACE.set(panic.location().map(ToString::to_string)),
            false => usual(panic),
        }));
    });
}

/// A plugin's value, whose `Drop` may panic too.
pub(crate) struct Guarded<T>(Option<T>);

impl<T> Guarded<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        self.0.as_ref().expect("only `drop` takes the value")
    }

    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.0.as_mut().expect("only `drop` takes the value")
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        let _ = guard(|| {
            drop(value);
            Ok(())
        });
    }
}
