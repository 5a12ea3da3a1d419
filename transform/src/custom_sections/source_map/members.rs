//! Splits a JSON object into its members without decoding their values, so that embedded sources
//! and unknown members pass through unchanged.

use serde_json::value::RawValue;

use crate::util::hash::IndexMap;

pub(super) type Members<'a> = IndexMap<String, &'a RawValue>;

/// On failure, returns the cause.
pub(super) fn parse_members(text: &str) -> Result<Members<'_>, String> {
    let mut text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // Servers may put this line first, so that the map cannot be run as a script.
    if text.starts_with(")]}'") {
        text = text.trim_start_matches(|c| c != '\n');
    }
    serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => "its JSON ends early".into(),
        false => format!("it is not a JSON object (line {})", error.line()),
    })
}
