//! DWARF, converted with gimli one unit at a time.
//!
//! A function with a resume clone stays one subprogram, with a range for each copy, as when a
//! compiler splits off cold code. Its blocks, inlined calls, variables and lines cover both copies
//! too. So a breakpoint on a line holds in both, and one on the function only where it is really
//! entered.
//!
//! Only code addresses change. `DW_OP_addr` is an address in linear memory, and stays.

mod aranges;
mod code;
mod entries;
mod expressions;
mod lines;
mod reader;

use gimli::write::{ConvertError, EndianVec};
use gimli::{LittleEndian, SectionId, UnitType, write};

use crate::custom_sections::bodies::Bodies;
use crate::custom_sections::dropped::Dropped;
use crate::custom_sections::dwarf::code::Code;
use crate::custom_sections::dwarf::entries::Entries;
use crate::custom_sections::dwarf::reader::Reader;
use crate::input::module::CustomSection;
use crate::link::Linked;

/// The sections whose contents reach the output, though perhaps in another one.
const CONVERTED: [SectionId; 12] = {
    use SectionId::*;
    [
        DebugAbbrev,
        DebugAddr,
        DebugAranges,
        DebugInfo,
        DebugLine,
        DebugLineStr,
        DebugLoc,
        DebugLocLists,
        DebugRanges,
        DebugRngLists,
        DebugStr,
        DebugStrOffsets,
    ]
};

impl From<ConvertError> for Dropped {
    fn from(error: ConvertError) -> Self {
        Self(format!("it is malformed or of an unsupported kind ({error})").into())
    }
}

impl From<write::Error> for Dropped {
    fn from(error: write::Error) -> Self {
        ConvertError::from(error).into()
    }
}

/// The output's DWARF sections, by name.
pub(super) fn relocate(
    custom_sections: &[CustomSection],
    linked: &Linked,
    bodies: &Bodies,
    warnings: &mut Vec<String>,
) -> Result<Vec<(&'static str, Vec<u8>)>, Dropped> {
    let find = |id: SectionId| custom_sections.iter().find(|custom| custom.name == id.name());
    let load = |id| Ok(Reader::new(find(id).map_or(&[], |custom| custom.data), LittleEndian));
    let old = gimli::Dwarf::load::<_, ConvertError>(load)?;
    if find(SectionId::DebugInfo).is_none() {
        return Err("it has no `.debug_info`".into());
    }
    if find(SectionId::DebugTypes).is_some() || has_type_units(&old)? {
        return Err("it has type units; build without -fdebug-types-section".into());
    }

    let mut entries = Entries::new(Code::new(bodies), &linked.globals);
    let sections = convert(&old, &mut entries, find(SectionId::DebugAranges).is_some())?;

    let converted = |name| CONVERTED.iter().any(|id| id.name() == name);
    let others =
        custom_sections.iter().filter(|custom| custom.is_dwarf() && !converted(custom.name));
    let others: Vec<_> = others.map(|custom| format!("`{}`", custom.name.escape_debug())).collect();
    if !others.is_empty() {
        warnings.push(format!("dropped {}; the rest of the DWARF is kept", others.join(", ")));
    }
    entries.warn(warnings);
    Ok(sections)
}

fn has_type_units(dwarf: &gimli::Dwarf<Reader>) -> Result<bool, ConvertError> {
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        if matches!(header.type_(), UnitType::Type { .. }) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn convert(
    old: &gimli::Dwarf<Reader>,
    entries: &mut Entries,
    with_aranges: bool,
) -> Result<Vec<(&'static str, Vec<u8>)>, Dropped> {
    let mut new = write::Dwarf::new();
    let mut sections = write::Sections::new(EndianVec::new(LittleEndian));
    let mut aranges = EndianVec::new(LittleEndian);
    let mut units = new.convert(old)?;
    while let Some((mut unit, root)) = units.read_unit()? {
        lines::convert(&mut unit, &entries.code)?;
        let extent = entries.convert(&mut unit, root)?;
        if with_aranges && !extent.is_empty() {
            let (offset, encoding) = (sections.debug_info.offset(), unit.unit.encoding());
            aranges::write_set(&mut aranges, offset, encoding, &extent, &entries.code)?;
        }
        // Writing a unit frees it. All of them at once would take many times the input's size.
        unit.write(&mut sections)?;
    }
    drop(units);
    new.write(&mut sections)?;

    let mut named = vec![(SectionId::DebugAranges.name(), aranges.take())];
    sections.for_each_mut(|id, section| {
        named.push((id.name(), section.take()));
        Ok::<_, Dropped>(())
    })?;
    named.retain(|(_, data)| !data.is_empty());
    Ok(named)
}
