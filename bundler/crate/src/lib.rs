//! The transformer and the command as wasm exports. `bundler/src/transformer/bridge.ts` runs them.

// Anywhere else the imports would not link.
#![cfg(any(target_family = "wasm", clippy))]

mod bridge;
#[cfg(feature = "full")]
mod command;
mod options;

use bridge::{ask, tell};
use wasmparser::{Parser, Payload};

/// Transforms the host's `input`, and tells it of a `success` or a `failure`.
#[unsafe(no_mangle)]
extern "C" fn transform() {
    bridge::report_panics();
    let input = ask("input", &[]).unwrap_or_default();
    if !cfg!(feature = "full") && has_dwarf(&input) && ask("dropDwarf", &[]).is_none() {
        return;
    }
    let Some(options) = options::read() else { return };
    match wasm_suspend::transform(&input, &options) {
        Ok(output) => {
            let report = output.report.to_json(&options);
            let mut parts = vec![&output.wasm[..], report.as_bytes()];
            parts.extend(output.source_map.as_deref().map(str::as_bytes));
            tell("success", &parts);
        }
        Err(error) => {
            let kind = format!("{:?}", error.kind());
            tell("failure", &[kind.as_bytes(), error.to_string().as_bytes()]);
        }
    }
}

/// Only checks the host's `options`.
#[unsafe(no_mangle)]
extern "C" fn check_options() {
    options::read();
}

fn has_dwarf(module: &[u8]) -> bool {
    Parser::new(0).parse_all(module).map_while(Result::ok).any(|payload| {
        matches!(payload, Payload::CustomSection(section) if section.name().starts_with(".debug_"))
    })
}
