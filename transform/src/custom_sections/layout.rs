//! Puts custom sections between the standard ones, in place.

use std::borrow::Cow;

use wasm_encoder::{Encode, SectionId};
use wasmparser::BinaryReader;

use crate::util::encode::encode_to_vec;

const HEADER_SIZE: usize = 8;

/// The standard sections in the order that a module has them.
const ORDER: [SectionId; 13] = {
    use SectionId::*;
    [
        Type, Import, Function, Table, Memory, Tag, Global, Export, Start, Element, DataCount,
        Code, Data,
    ]
};

/// The [`Section::after`] that puts a section after all the standard ones.
pub(super) const LAST: u8 = SectionId::Data as u8;

/// One custom section of the output.
pub(super) struct Section<'a> {
    pub name: &'a str,
    data: Cow<'a, [u8]>,
    /// The id of the standard section that it follows, or would if there were one; 0 for none.
    after: u8,
}

impl<'a> Section<'a> {
    pub fn new(name: &'a str, data: impl Into<Cow<'a, [u8]>>, after: u8) -> Self {
        Self { name, data: data.into(), after }
    }

    /// Everything before the data.
    fn encode_header(&self) -> Vec<u8> {
        let name = encode_to_vec(self.name);
        let mut header = vec![SectionId::Custom as u8];
        (name.len() + self.data.len()).encode(&mut header);
        header.extend(name);
        header
    }
}

/// Inserts the sections into a module that has none, and returns how far its code moved. Those
/// that land in one place keep their order.
///
/// Works from the back, so each byte moves at most once, and not at all unless a section goes
/// before it.
pub(super) fn insert(wasm: &mut Vec<u8>, sections: &[Section]) -> u32 {
    let ends = find_section_ends(wasm);
    let code_end = ends[get_rank(SectionId::Code as u8)];
    let mut groups: [Vec<&Section>; ORDER.len() + 1] = Default::default();
    let (mut added, mut code_shift) = (0, 0);
    for section in sections {
        let at = ends[get_rank(section.after)];
        let size = section.encode_header().len() + section.data.len();
        groups[ends.partition_point(|&end| end < at)].push(section);
        added += size;
        code_shift += if at < code_end { size } else { 0 };
    }

    let mut unmoved = wasm.len();
    wasm.reserve_exact(added);
    wasm.resize(unmoved + added, 0);
    let mut free = wasm.len();
    for (at, group) in ends.into_iter().zip(groups).rev() {
        for section in group.into_iter().rev() {
            free -= unmoved - at;
            wasm.copy_within(at..unmoved, free);
            unmoved = at;
            for bytes in [&section.data[..], &section.encode_header()] {
                free -= bytes.len();
                wasm[free..][..bytes.len()].copy_from_slice(bytes);
            }
        }
    }
    code_shift as u32
}

/// A standard section's place in [`ORDER`], counting from 1.
fn get_rank(id: u8) -> usize {
    ORDER.iter().position(|&other| other as u8 == id).map_or(0, |position| position + 1)
}

/// For each rank, the offset at which the sections up to that rank end.
fn find_section_ends(wasm: &[u8]) -> [usize; ORDER.len() + 1] {
    let mut ends = [HEADER_SIZE; ORDER.len() + 1];
    let mut reader = BinaryReader::new(&wasm[HEADER_SIZE..], 0);
    while let Ok(id) = reader.read_u8() {
        reader.read_reader().expect("our own sections are whole");
        ends[get_rank(id)..].fill(HEADER_SIZE + reader.current_position());
    }
    ends
}
