//! The sections that say how a module was built.

use wasm_encoder::Encode;
use wasmparser::BinaryReader;

use crate::custom_sections::dropped::Dropped;
use crate::util::encode::{encode_custom_data, encode_to_vec};

const PROCESSED_BY: &str = "processed-by";
const TOOL: (&str, &str) = ("wasm-suspend", env!("CARGO_PKG_VERSION"));

/// Adds wasm-suspend to `processed-by`.
pub(super) fn update_producers(data: &[u8]) -> Result<Vec<u8>, Dropped> {
    // Not wasmparser's reader for this section, which refuses fields that it does not know.
    let mut reader = BinaryReader::new(data, 0);
    let mut fields = Vec::new();
    for _ in 0..reader.read_var_u32()? {
        let field = reader.read_unlimited_string()?;
        let mut values = Vec::new();
        for _ in 0..reader.read_var_u32()? {
            values.push((reader.read_unlimited_string()?, reader.read_unlimited_string()?));
        }
        fields.push((field, values));
    }

    match fields.iter_mut().find(|(field, _)| *field == PROCESSED_BY) {
        Some((_, tools)) => {
            tools.retain(|(name, _)| *name != TOOL.0);
            tools.push(TOOL);
        }
        None => fields.push((PROCESSED_BY, vec![TOOL])),
    }

    let mut section = wasm_encoder::ProducersSection::new();
    for (name, values) in fields {
        let mut field = wasm_encoder::ProducersField::new();
        for (tool, version) in values {
            field.value(tool, version);
        }
        section.field(name, &field);
    }
    Ok(encode_custom_data(&section))
}

/// Marks the features that the added code needs as used, so that a later tool enables them.
pub(super) fn update_target_features(data: &[u8], needed: &[&str]) -> Result<Vec<u8>, Dropped> {
    const USED: u8 = b'+';
    const DISALLOWED: u8 = b'-';

    let mut reader = BinaryReader::new(data, 0);
    let mut features = Vec::new();
    for _ in 0..reader.read_var_u32()? {
        features.push((reader.read_u8()?, reader.read_unlimited_string()?));
    }

    for &needed in needed {
        features.retain(|&feature| feature != (DISALLOWED, needed));
        if features.iter().all(|&(_, name)| name != needed) {
            features.push((USED, needed));
        }
    }

    let mut out = encode_to_vec(&features.len());
    for (prefix, name) in features {
        out.push(prefix);
        name.encode(&mut out);
    }
    Ok(out)
}

/// A new id, the size of a UUID: the 128-bit FNV-1a hash of the old id and the standard sections.
/// The old id stands for the rest, such as debug info.
pub(super) fn derive_build_id(old: &[u8], wasm: &[u8]) -> Vec<u8> {
    const OFFSET_BASIS: u128 = 0x6c62272e07bb014262b821756295c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    let step = |hash: u128, &byte: &u8| (hash ^ u128::from(byte)).wrapping_mul(PRIME);
    encode_to_vec(&old.iter().chain(wasm).fold(OFFSET_BASIS, step).to_be_bytes()[..])
}
