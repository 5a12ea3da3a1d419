//! Line tables. Each body gets a sequence of its own, since added code may lie between bodies.

use gimli::LineEncoding;
use gimli::write::{ConvertLineProgram, ConvertLineRow, ConvertResult, LineRow};

use crate::custom_sections::bodies::relocate_rows;
use crate::custom_sections::dwarf::code::Code;
use crate::custom_sections::dwarf::reader::{Reader, Unit};

/// Gives the unit its new line table.
pub(super) fn convert(unit: &mut Unit, code: &Code) -> ConvertResult<()> {
    let Some(mut program) = unit.read_line_program(None, Some(LineEncoding::default()))? else {
        return Ok(());
    };
    let mut rows = Vec::new();
    // `None` in a sequence for removed code, whose rows must not land on code that is there.
    let mut base = None;
    while let Some(row) = program.read_row()? {
        let offset = |from_base| code.to_input_offset(u64::checked_add(base?, from_base)?);
        match row {
            ConvertLineRow::SetAddress(address) => {
                base = code.to_input_offset(address).map(|_| address)
            }
            ConvertLineRow::Row(row) => rows.extend(offset(row.address_offset).zip(Some(row))),
            ConvertLineRow::EndSequence(length) => {
                rows.sort_by_key(|&(offset, _)| offset);
                if let Some(end) = offset(length) {
                    write_sequences(&mut program, &rows, end, code);
                }
                rows.clear();
                base = None;
            }
        }
    }
    let (program, files) = program.program();
    unit.set_line_program(program, files);
    Ok(())
}

fn write_sequences(
    program: &mut ConvertLineProgram<Reader>,
    rows: &[(u32, LineRow)],
    end: u32,
    code: &Code,
) {
    let Some(&(start, _)) = rows.first() else { return };
    for body in code.bodies.find_overlapping(start..end) {
        let mut covered = None;
        for (range, row) in relocate_rows(body, rows, end) {
            let covered = covered.get_or_insert_with(|| {
                program.begin_sequence(Some(code.to_address(range.start)));
                range.clone()
            });
            covered.end = range.end;
            let address_offset = (range.start - covered.start).into();
            program.generate_row(LineRow { address_offset, op_index: 0, ..*row });
        }
        if let Some(covered) = covered {
            program.end_sequence(covered.len() as u64);
        }
    }
}
