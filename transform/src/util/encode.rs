//! Binary encoding of single values.

pub(crate) fn encode_to_vec(value: &(impl wasm_encoder::Encode + ?Sized)) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.encode(&mut bytes);
    bytes
}

/// The contents of a custom section, without the size and the name that wasm-encoder puts first.
pub(crate) fn encode_custom_data(section: &impl wasm_encoder::Section) -> Vec<u8> {
    let bytes = encode_to_vec(section);
    let contents = wasmparser::BinaryReader::new(&bytes, 0).read_reader();
    let reader = contents.and_then(wasmparser::CustomSectionReader::new);
    reader.expect("wasm-encoder writes a whole section").data().to_vec()
}
