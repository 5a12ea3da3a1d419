//! Reading modules and text files.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::host::Host;
use crate::output::get_standard_stream_path;

/// Returns the name of an input for a message.
pub fn describe_path(path: &Path) -> String {
    if path == get_standard_stream_path() {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

pub struct InputModule {
    pub wasm: Vec<u8>,
    /// Whether the file is WAT.
    pub is_text: bool,
}

/// Reads wasm or WAT.
pub fn read_module(host: &impl Host, path: &Path) -> Result<InputModule> {
    let bytes = read_bytes(host, path)?;
    match bytes.first() {
        None => bail!("{} is empty", describe_path(path)),
        // Only wasm starts so. The transformer names what is wrong with the rest of the header.
        Some(0) => return Ok(InputModule { wasm: bytes, is_text: false }),
        Some(_) => {}
    }
    let Some(text) = decode_text(bytes) else {
        bail!("{} is neither wasm nor WAT in UTF-8", describe_path(path));
    };
    if !wat::Detect::from_bytes(&text).is_wasm() {
        bail!(
            "{} is neither wasm nor WAT: it is text that does not start with `(`",
            describe_path(path)
        );
    }
    wat::Parser::new()
        .parse_str(Some(path), text)
        .map(|wasm| InputModule { wasm, is_text: true })
        .with_context(|| format!("{}: invalid WAT", describe_path(path)))
}

/// Reads a text file.
pub fn read_text(host: &impl Host, path: &Path) -> Result<String> {
    decode_text(read_bytes(host, path)?)
        .with_context(|| format!("{} is not UTF-8 text", describe_path(path)))
}

pub fn read_bytes(host: &impl Host, path: &Path) -> Result<Vec<u8>> {
    let bytes =
        if path == get_standard_stream_path() { host.read_stdin() } else { host.read_file(path) };
    bytes.with_context(|| format!("cannot read {}", describe_path(path)))
}

/// UTF-8, or what a byte-order mark says: Windows PowerShell's `>` writes UTF-16.
fn decode_text(bytes: Vec<u8>) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => {
            char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok).collect()
        }
        _ => None,
    };
    let text: String = match bytes.as_slice() {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes)?,
        [0xef, 0xbb, 0xbf, rest @ ..] => str::from_utf8(rest).ok()?.into(),
        _ => String::from_utf8(bytes).ok()?,
    };
    // UTF-16 without a mark is often valid UTF-8, with a NUL after each letter.
    (!text.contains('\0')).then_some(text)
}
