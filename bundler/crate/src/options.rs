//! Reads the options, which the host supplies as JSON.

use serde_json::{Map, Value, json};
use wasm_suspend::Options;

use crate::bridge::{ask, tell};

/// Reports a `usageError` to the host and returns `None` if an option is unknown or has the wrong
/// type.
pub fn read() -> Option<Options> {
    let json = ask("options", &[]).unwrap_or_default();
    parse(&json).inspect_err(|message| tell("usageError", &[message.as_bytes()])).ok()
}

fn parse(json: &[u8]) -> Result<Options, String> {
    let describe = |error| format!("wasm-suspend cannot read its options: {error}");
    let given: Map<String, Value> = serde_json::from_slice(json).map_err(describe)?;
    // serde cannot deny unknown fields beside flattened ones, and its errors name no field.
    let defaults = json!(Options::default());
    for (name, value) in &given {
        if defaults.get(name).is_none() {
            let names = defaults.as_object().into_iter().flat_map(Map::keys);
            let names = names.map(String::as_str).collect::<Vec<_>>().join(", ");
            return Err(format!("wasm-suspend has no option `{name}`; it has {names}"));
        }
        if value.is_null() {
            return Err(format!("wasm-suspend's option `{name}` cannot be null or NaN"));
        }
        serde_json::from_value::<Options>(json!({ name: value }))
            .map_err(|error| format!("wasm-suspend's option `{name}` is wrong: {error}"))?;
    }
    serde_json::from_value(given.into()).map_err(describe)
}
