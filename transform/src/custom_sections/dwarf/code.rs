//! Code addresses, which DWARF counts from the start of the code section's contents.

use std::ops::Range;

use gimli::write::Address;

use crate::custom_sections::bodies::{Bodies, relocate_offset};
use crate::object::offset_map::BodyMap;

/// Turns the input's addresses into the output's.
pub(super) struct Code<'a> {
    pub bodies: &'a Bodies<'a>,
}

impl<'a> Code<'a> {
    pub fn new(bodies: &'a Bodies<'a>) -> Self {
        Self { bodies }
    }

    /// An input address as an offset in the file. `None` for code that an earlier tool removed:
    /// linkers give it an address near the maximum, and Binaryen 0.
    pub fn to_input_offset(&self, address: u64) -> Option<u32> {
        let address = u32::try_from(address).ok().filter(|&address| address != 0)?;
        address.checked_add(self.bodies.map.old_code_start)
    }

    /// An offset in the output as an address.
    pub fn to_address(&self, offset: u32) -> Address {
        Address::Constant((offset - self.bodies.map.new_code_start).into())
    }

    /// Where a range's code is now, as offsets in the output: one range for each body that has any.
    pub fn relocate_range(
        &self,
        range: gimli::Range,
    ) -> impl Iterator<Item = Range<u32>> + use<'a> {
        let old = self.to_input_offset(range.begin).zip(self.to_input_offset(range.end));
        let (start, end) = old.unwrap_or_default();
        let relocate =
            move |body: &&BodyMap| relocate_offset(body, start)..relocate_offset(body, end);
        self.bodies
            .find_overlapping(start..end)
            .iter()
            .map(relocate)
            .filter(|range| !range.is_empty())
    }

    /// Where a single address is now, in the copy that is not the resume clone.
    pub fn relocate_address(&self, address: u64) -> Option<Address> {
        let old = self.to_input_offset(address)?;
        let body = self.bodies.find_overlapping(old..old.checked_add(1)?).first()?;
        Some(self.to_address(relocate_offset(body, old)))
    }
}
