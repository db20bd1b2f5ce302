//! Turns a panic in a subject into a crash finding.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use super::Crash;

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static PLACE: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `body`. Its panic is not printed, and does not reach an earlier hook, such as the one with
/// which libFuzzer aborts. Every other panic behaves as before.
pub(super) fn catch<T>(body: impl FnOnce() -> T) -> Result<T, Crash> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| match CATCHING.get() {
            true => PLACE.set(info.location().map(ToString::to_string)),
            false => earlier(info),
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    CATCHING.set(was_catching);
    result.map_err(|payload| {
        let site = PLACE.take().map_or("panic".to_owned(), |place| format!("panic at {place}"));
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or_default();
        Crash { message: format!("{site}:\n{text}"), site }
    })
}
