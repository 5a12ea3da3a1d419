//! `.debug_aranges`, the index from an address to its unit, for which gimli has no writer.

use std::ops::Range;

use gimli::write::{EndianVec, Result, Writer};
use gimli::{DebugInfoOffset, Encoding, LittleEndian};

use crate::custom_sections::dwarf::code::Code;

const VERSION: u16 = 2;

/// Appends the set of ranges of the unit at `offset`.
pub(super) fn write_set(
    out: &mut EndianVec<LittleEndian>,
    offset: DebugInfoOffset,
    Encoding { format, address_size, .. }: Encoding,
    ranges: &[Range<u32>],
    code: &Code,
) -> Result<()> {
    let start = out.len();
    let length_offset = out.write_initial_length(format)?;
    let length_base = out.len();
    out.write_u16(VERSION)?;
    out.write_udata(offset.0 as u64, format.word_size())?;
    out.write_u8(address_size)?;
    out.write_u8(0)?; // The size of a segment selector.
    let pair_size = 2 * usize::from(address_size);
    while !(out.len() - start).is_multiple_of(pair_size) {
        out.write_u8(0)?;
    }
    for range in ranges {
        out.write_address(code.to_address(range.start), address_size)?;
        out.write_udata(range.len() as u64, address_size)?;
    }
    out.write(&vec![0; pair_size])?;
    out.write_initial_length_at(length_offset, (out.len() - length_base) as u64, format)
}
