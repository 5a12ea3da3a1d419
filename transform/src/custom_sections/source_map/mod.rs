//! Source maps. A module counts as one line, whose columns are offsets in the file.

mod mappings;
mod members;

use wasmparser::BinaryReader;

use crate::custom_sections::bodies::{Bodies, relocate_rows};
use crate::custom_sections::dropped::Dropped;
use crate::custom_sections::source_map::mappings::{Position, Writer};
use crate::error::{Error, ErrorKind, Result};
use crate::options::Options;
use crate::util::encode::encode_to_vec;

/// Proposed members that depend on offsets or on the number of mappings.
const UNRELOCATED: [&str; 3] = ["scopes", "generatedRanges", "rangeMappings"];

/// The output's `sourceMappingURL` section, given the input's.
pub(super) fn rewrite_url(data: &[u8], options: &Options) -> Result<Vec<u8>, Dropped> {
    if options.source_map.is_none() {
        return Err("the map that it names describes the input; \
            give that map as well, to have it relocated"
            .into());
    }
    let url = match &options.source_map_url {
        Some(url) => url,
        None => BinaryReader::new(data, 0).read_unlimited_string()?,
    };
    if options.source_map_url.is_none() && url.starts_with("data:") {
        return Err("it holds the input's map; give a URL for the relocated one".into());
    }
    Ok(encode_to_vec(url))
}

/// Rewrites `mappings` for code that custom sections moved a further `shift` bytes. The other
/// members keep their text.
pub(super) fn relocate(
    map: &str,
    bodies: &Bodies,
    shift: u32,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let mut members = members::parse_members(map).map_err(|cause| unreadable(&cause))?;
    let old = members.get("mappings").ok_or_else(|| unreadable("it has no `mappings`"))?;
    let old: String = serde_json::from_str(old.get())
        .map_err(|_| unreadable("its `mappings` is not a string"))?;
    let new = relocate_mappings(&mappings::read(&old).map_err(unreadable)?, bodies, shift)?;
    let new = serde_json::value::to_raw_value(&new).expect("a string is valid JSON");
    members["mappings"] = &new;
    for key in UNRELOCATED {
        if members.shift_remove(key).is_some() {
            warnings.push(format!("dropped the source map's `{key}`: it cannot be relocated"));
        }
    }
    Ok(serde_json::to_string(&members).expect("all keys are strings"))
}

fn relocate_mappings(rows: &[(u32, Position)], bodies: &Bodies, shift: u32) -> Result<String> {
    let bodies = &bodies.map.bodies;
    let code_end = bodies.iter().map(|body| body.old.end).max().unwrap_or(0);
    if rows.first().is_some_and(|&(offset, _)| offset >= code_end) {
        return Err(unreadable("its mappings lie outside the code, so it is another module's"));
    }

    let mut writer = Writer::default();
    for (i, body) in bodies.iter().enumerate() {
        let mut rows = relocate_rows(body, rows, u32::MAX).peekable();
        // A mapping holds until the next, so it must be ended before code that has none.
        if rows.peek().is_none_or(|(range, _)| range.start > body.new.start) {
            writer.end(body.new.start + shift);
        }
        rows.for_each(|(range, position)| writer.push(range.start + shift, position));
        if bodies.get(i + 1).is_none_or(|next| next.new_index != body.new_index + 1) {
            writer.end(body.new.end + shift);
        }
    }
    Ok(writer.text)
}

fn unreadable(cause: &str) -> Error {
    Error::new(ErrorKind::SourceMap, format!("cannot use the source map: {cause}"))
}
