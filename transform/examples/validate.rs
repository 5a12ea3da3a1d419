//! Validates a module on one thread: the yardstick for the transformer's own time.

use wasmparser::{Validator, WasmFeatures};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: validate FILE")?;
    let features = WasmFeatures::default() | WasmFeatures::LEGACY_EXCEPTIONS;
    Validator::new_with_features(features).validate_all(&std::fs::read(path)?)?;
    Ok(())
}
