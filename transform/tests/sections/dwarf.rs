//! Variables and damaged input. `tests/debug` in the repository checks lines, with a real compiler.

use super::*;

#[test]
fn dwarf_that_cannot_be_relocated_is_dropped_with_a_warning() {
    let input = module_with(&[(".debug_info", b"\x09\0\0\0 not DWARF"), (".debug_str", b"a\0")]);
    let output = transformed(&input, &Options::default());
    assert_eq!(output.wasm, transformed(&module_with(&[]), &Options::default()).wasm);
    assert_warned(
        &output,
        &["DWARF", if cfg!(feature = "dwarf") { "malformed" } else { "feature" }],
    );
}

#[cfg(feature = "dwarf")]
mod relocated {
    use gimli::write::{
        Address, AttributeValue, DwarfUnit, EndianVec, Expression, Location, LocationList, Sections,
    };
    use gimli::{Encoding, EndianSlice, Format, LittleEndian, Operation, constants as dw};

    use super::*;

    /// The markers, by their address in DWARF.
    fn addresses(wasm: &[u8], marker: u32) -> Vec<u64> {
        let code = payloads(wasm).filter_map(|p| p.as_section()).find(|&(id, _)| id == 10);
        let start = code.unwrap().1.start;
        let found = markers(wasm).into_iter().filter(|&(number, _)| number == marker);
        found.map(|(_, offset)| u64::from(offset) - start).collect()
    }

    /// DWARF for a variable that is in `$counter` from marker 5 to marker 7, and in removed code.
    fn variable(version: u16) -> Vec<(&'static str, Vec<u8>)> {
        let plain = module_with(&[]);
        let (begin, end) = (addresses(&plain, 5)[0], addresses(&plain, 7)[0]);
        let location = |(begin, end)| {
            let mut data = Expression::new();
            data.op_wasm_global(0);
            let (begin, end) = (Address::Constant(begin), Address::Constant(end));
            Location::StartEnd { begin, end, data }
        };
        let list = [(0, end), (0xffff_ff00, 0xffff_fff0), (begin, end)].map(location);

        let mut dwarf =
            DwarfUnit::new(Encoding { format: Format::Dwarf32, version, address_size: 4 });
        let list = dwarf.unit.locations.add(LocationList(list.into()));
        let id = dwarf.unit.add(dwarf.unit.root(), dw::DW_TAG_variable);
        dwarf.unit.get_mut(id).set(dw::DW_AT_location, AttributeValue::LocationListRef(list));
        let mut sections = Sections::new(EndianVec::new(LittleEndian));
        dwarf.write(&mut sections).unwrap();
        let mut all = Vec::new();
        let add = |id: gimli::SectionId, data: &EndianVec<_>| {
            all.extend((!data.slice().is_empty()).then(|| (id.name(), data.slice().to_vec())));
            Ok::<_, ()>(())
        };
        sections.for_each(add).unwrap();
        all
    }

    fn module_of(sections: &[(&str, Vec<u8>)]) -> Vec<u8> {
        module_with(&sections.iter().map(|(name, data)| (*name, &data[..])).collect::<Vec<_>>())
    }

    /// The variable's ranges, each with its global.
    fn locations(wasm: &[u8]) -> gimli::Result<Vec<(u64, u64, u32)>> {
        let load = |id: gimli::SectionId| section(wasm, id.name()).unwrap_or_default();
        let dwarf =
            gimli::Dwarf::load(|id| gimli::Result::Ok(EndianSlice::new(load(id), LittleEndian)))?;
        let unit = dwarf.unit(dwarf.units().next()?.unwrap())?;
        let mut entries = unit.entries();
        entries.next_dfs()?;
        let value = entries.next_dfs()?.unwrap().attr_value(dw::DW_AT_location).unwrap();
        let mut list = dwarf.attr_locations(&unit, value)?.unwrap();
        let mut all = Vec::new();
        while let Some(entry) = list.next()? {
            let operation = entry.data.operations(unit.encoding()).next()?;
            let Some(Operation::WasmGlobal { index }) = operation else { panic!("{operation:?}") };
            all.push((entry.range.begin, entry.range.end, index));
        }
        Ok(all)
    }

    #[test]
    fn a_variable_is_found_in_every_copy() {
        for (mode, version) in MODES.into_iter().flat_map(|mode| [(mode, 4), (mode, 5)]) {
            let output = transformed(&module_of(&variable(version)), &optimizing(mode));
            assert!(output.report.warnings.is_empty(), "{:?}", output.report.warnings);
            let (begins, ends) = (addresses(&output.wasm, 5), addresses(&output.wasm, 7));
            let all = instructions(&output.wasm);
            let marker = Operator::I32Const { value: MARKER + 5 };
            let counter =
                all.iter().skip_while(|(op, _)| *op != marker).find_map(|op| match op.0 {
                    Operator::GlobalSet { global_index } => Some(global_index),
                    _ => None,
                });
            assert_ne!(counter, Some(0), "the test needs a global that moves");
            let expected = begins.into_iter().zip(ends).map(|(b, e)| (b, e, counter.unwrap()));
            assert_eq!(locations(&output.wasm).unwrap(), expected.collect::<Vec<_>>());
        }
    }

    #[test]
    fn an_index_is_dropped_with_a_warning() {
        let mut sections = variable(4);
        sections.push((".debug_pubnames", vec![1]));
        let output = transformed(&module_of(&sections), &Options::default());
        assert_eq!(section(&output.wasm, ".debug_pubnames"), None);
        assert_warned(&output, &["dropped", ".debug_pubnames"]);
        assert!(!locations(&output.wasm).unwrap().is_empty());
    }

    #[test]
    fn no_damage_fails_the_module() {
        let sections = variable(5);
        for (section, (_, data)) in sections.iter().enumerate() {
            for (position, byte) in (0..data.len()).flat_map(|i| [(i, 0), (i, 0x11), (i, 0xff)]) {
                let mut damaged = sections.clone();
                damaged[section].1[position] = byte;
                transformed(&module_of(&damaged), &optimizing(Optimize::Speed));
            }
        }
    }
}
