//! The gimli types for reading a module's DWARF.

use gimli::{EndianSlice, LittleEndian, write};

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub(super) type Unit<'u, 'a> = write::ConvertUnit<'u, Reader<'a>>;
