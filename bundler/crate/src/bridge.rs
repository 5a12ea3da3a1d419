//! Calls to the host's services, which have a name, and take and return byte strings.

#[link(wasm_import_module = "bridge")]
unsafe extern "C" {
    /// Adds a byte string to the next call. The first one names the service.
    fn push(bytes: *const u8, length: usize);
    /// Makes the call. Returns the length of the reply, or -1 if there is none.
    safe fn call() -> isize;
    /// Copies the reply.
    fn receive(bytes: *mut u8);
}

/// Calls a service and returns its reply, if it gives one.
pub fn ask(service: &str, arguments: &[&[u8]]) -> Option<Vec<u8>> {
    for part in [service.as_bytes()].iter().chain(arguments) {
        // SAFETY: the host only reads the slice, and has done so when `call` returns.
        unsafe { push(part.as_ptr(), part.len()) };
    }
    let mut reply = vec![0; usize::try_from(call()).ok()?];
    // SAFETY: the host writes as many bytes as `call` announced.
    unsafe { receive(reply.as_mut_ptr()) };
    Some(reply)
}

/// As [`ask`], for a reply that is text.
#[cfg(feature = "full")]
pub fn ask_text(service: &str, arguments: &[&[u8]]) -> Option<String> {
    String::from_utf8(ask(service, arguments)?).ok()
}

/// Calls a service that gives no reply.
pub fn tell(service: &str, arguments: &[&[u8]]) {
    ask(service, arguments);
}

/// Without this, a panic is a trap with no message.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| tell("panic", &[panic.to_string().as_bytes()])));
}
