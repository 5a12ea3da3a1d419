//! The entries of a unit, with their ranges and location lists.

use std::ops::Range;

use gimli::write::{
    Address, AttributeValue, ConvertResult, ConvertUnitEntry, Location, LocationList, RangeList,
    UnitEntryId,
};
use gimli::{Attribute, constants as dw, write};

use crate::custom_sections::dropped::Dropped;
use crate::custom_sections::dwarf::code::Code;
use crate::custom_sections::dwarf::expressions;
use crate::custom_sections::dwarf::reader::{Reader, Unit};

/// gimli writes entries recursively, so deeper nesting could overflow the stack.
const MAX_DEPTH: isize = 500;

/// Converts entries, and remembers what it had to leave out.
pub(super) struct Entries<'a> {
    pub code: Code<'a>,
    /// New index by old index.
    globals: &'a [u32],
    lost_attributes: usize,
    split: bool,
}

impl<'a> Entries<'a> {
    pub fn new(code: Code<'a>, globals: &'a [u32]) -> Self {
        Self { code, globals, lost_attributes: 0, split: false }
    }

    /// Converts all of a unit's entries, starting from its root, and returns the code it covers.
    pub fn convert<'u, 'r>(
        &mut self,
        unit: &mut Unit<'u, 'r>,
        mut entry: ConvertUnitEntry<'u, Reader<'r>>,
    ) -> Result<Vec<Range<u32>>, Dropped> {
        self.split |= unit.read_unit.dwo_id.is_some();
        let root = unit.unit.root();
        self.convert_attributes(unit, root, &entry);
        let extent = self.compute_extent(&entry).unwrap_or_default();
        while let Some(reserved) = unit.read_entry(&mut entry)? {
            if entry.depth > MAX_DEPTH {
                return Err("its entries are nested too deeply".into());
            }
            let id = unit.add_entry(reserved, &entry);
            self.convert_attributes(unit, id, &entry);
        }
        Ok(extent)
    }

    pub fn warn(&self, warnings: &mut Vec<String>) {
        if self.split {
            warnings.push(
                "dropped the DWARF's links to .dwo files, which describe the input; \
                 build without -gsplit-dwarf to keep more than lines"
                    .into(),
            );
        }
        if self.lost_attributes > 0 {
            let count = self.lost_attributes;
            warnings.push(format!("dropped DWARF attributes that cannot be read: {count}"));
        }
    }

    /// One bad attribute costs only itself: optimisers leave such after in useful DWARF.
    fn convert_attributes<'r>(
        &mut self,
        unit: &mut Unit<'_, 'r>,
        id: UnitEntryId,
        entry: &ConvertUnitEntry<Reader<'r>>,
    ) {
        let has_extent = entry.has_attr(dw::DW_AT_high_pc) || entry.has_attr(dw::DW_AT_ranges);
        for attribute in &entry.attrs {
            let value = match attribute.name() {
                dw::DW_AT_high_pc | dw::DW_AT_ranges => continue,
                // A unit's is the base of its lists, and ours are absolute.
                dw::DW_AT_low_pc if has_extent || id == unit.unit.root() => continue,
                _ => self.convert_value(unit, attribute),
            };
            match value {
                Ok(Some(value)) => unit.unit.get_mut(id).set(attribute.name(), value),
                Ok(None) => {}
                Err(_) => self.lost_attributes += 1,
            }
        }
        if has_extent {
            match self.compute_extent(entry) {
                Ok(ranges) => self.set_extent(unit.unit, id, &ranges),
                Err(_) => self.lost_attributes += 1,
            }
        }
    }

    /// `None` if the attribute is about something that the output does not have.
    fn convert_value<'r>(
        &self,
        unit: &mut Unit<'_, 'r>,
        attribute: &Attribute<Reader<'r>>,
    ) -> ConvertResult<Option<AttributeValue>> {
        use gimli::AttributeValue as Old;
        let old = unit.read_unit;
        Ok(match attribute.value() {
            value @ (Old::Addr(_) | Old::DebugAddrIndex(_)) => {
                let address =
                    old.attr_address(value)?.and_then(|old| self.code.relocate_address(old));
                address.map(AttributeValue::Address)
            }
            Old::Exprloc(expression) => {
                Some(AttributeValue::Exprloc(expressions::convert(unit, expression, self.globals)?))
            }
            Old::LocationListsRef(offset) => self.convert_locations(unit, offset)?,
            Old::DebugLocListsIndex(index) => {
                self.convert_locations(unit, old.locations_offset(index)?)?
            }
            Old::DebugMacinfoRef(_) | Old::DebugMacroRef(_) => None,
            _ => match attribute.name() {
                // Offsets from the start of a scope, and promises of index sections.
                dw::DW_AT_entry_pc | dw::DW_AT_start_scope | dw::DW_AT_GNU_pubnames => None,
                _ => Some(unit.convert_attribute_value(old, attribute, &|_| None)?),
            },
        })
    }

    fn convert_locations(
        &self,
        unit: &mut Unit,
        offset: gimli::LocationListsOffset,
    ) -> ConvertResult<Option<AttributeValue>> {
        let mut list = Vec::new();
        let mut old = unit.read_unit.locations(offset)?;
        while let Some(location) = old.next()? {
            for range in self.code.relocate_range(location.range) {
                list.push(Location::StartEnd {
                    begin: self.code.to_address(range.start),
                    end: self.code.to_address(range.end),
                    data: expressions::convert(unit, location.data, self.globals)?,
                });
            }
        }
        let list = (!list.is_empty()).then(|| unit.unit.locations.add(LocationList(list)));
        Ok(list.map(AttributeValue::LocationListRef))
    }

    /// The output's code that an entry covers, in ascending order.
    fn compute_extent(&self, entry: &ConvertUnitEntry<Reader>) -> gimli::Result<Vec<Range<u32>>> {
        let mut ranges = Vec::new();
        let mut old = entry.read_unit.die_ranges(entry)?;
        while let Some(range) = old.next()? {
            ranges.extend(self.code.relocate_range(range));
        }
        ranges.sort_unstable_by_key(|range| range.start);
        Ok(ranges)
    }

    fn set_extent(&self, unit: &mut write::Unit, id: UnitEntryId, ranges: &[Range<u32>]) {
        let is_root = id == unit.root();
        match ranges {
            [] => {}
            // Binaryen takes no other form than this for a length, and only version 4 has lengths.
            [range] if !is_root && unit.version() >= 4 => {
                let entry = unit.get_mut(id);
                let start = self.code.to_address(range.start);
                entry.set(dw::DW_AT_low_pc, AttributeValue::Address(start));
                entry.set(dw::DW_AT_high_pc, AttributeValue::Data4(range.end - range.start));
            }
            _ => {
                let ranges = ranges.iter().map(|range| write::Range::StartEnd {
                    begin: self.code.to_address(range.start),
                    end: self.code.to_address(range.end),
                });
                let list = unit.ranges.add(RangeList(ranges.collect()));
                let entry = unit.get_mut(id);
                if is_root {
                    entry.set(dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
                }
                entry.set(dw::DW_AT_ranges, AttributeValue::RangeListRef(list));
            }
        }
    }
}
