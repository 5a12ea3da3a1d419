//! Location expressions. Locals keep their numbers, but added imports renumber globals.

use gimli::write::{Address, ConvertError, ConvertResult, Expression};
use gimli::{Operation, UnitOffset, constants as dw};
use wasm_encoder::Encode;

use crate::custom_sections::dwarf::reader::{Reader, Unit};

/// The kinds of `DW_OP_WASM_location` that name a global, by how they encode its index.
const GLOBAL_LEB: u8 = 1;
const GLOBAL_U32: u8 = 3;

pub(super) fn convert<'r>(
    unit: &Unit<'_, 'r>,
    old: gimli::Expression<Reader<'r>>,
    globals: &[u32],
) -> ConvertResult<Expression> {
    let mut bytes = Vec::with_capacity(old.0.len());
    let (mut has_offsets, mut renumbered) = (false, false);
    let mut rest = old.0;
    while !rest.is_empty() {
        let start = rest.slice();
        let operation = Operation::parse(&mut rest, unit.read_unit.encoding())?;
        has_offsets |= has_offset(&operation);
        let Operation::WasmGlobal { index } = operation else {
            bytes.extend(&start[..start.len() - rest.len()]);
            continue;
        };
        // A linker leaves an invalid index where it removed the global.
        let new = globals.get(index as usize).copied().unwrap_or(index);
        renumbered |= new != index;
        bytes.push(dw::DW_OP_WASM_location.0);
        if start[1] == GLOBAL_U32 {
            bytes.push(GLOBAL_U32);
            bytes.extend(new.to_le_bytes());
        } else {
            bytes.push(GLOBAL_LEB);
            new.encode(&mut bytes);
        }
    }
    match (has_offsets, renumbered) {
        (false, _) => Ok(Expression::raw(bytes)),
        // gimli updates offsets, but has no way to renumber a global as well.
        (true, false) => {
            unit.convert_expression(unit.read_unit, old, &|data| Some(Address::Constant(data)))
        }
        (true, true) => Err(ConvertError::UnsupportedOperation),
    }
}

/// Whether an operation points into its expression, to an entry or into a table, all of which move.
fn has_offset(operation: &Operation<Reader>) -> bool {
    use Operation::*;
    match *operation {
        Deref { base_type, .. }
        | RegisterOffset { base_type, .. }
        | TypedLiteral { base_type, .. }
        | Convert { base_type }
        | Reinterpret { base_type } => base_type != UnitOffset(0),
        Bra { .. } | Skip { .. } | EntryValue { .. } => true,
        Call { .. } | VariableValue { .. } | ImplicitPointer { .. } | ParameterRef { .. } => true,
        AddressIndex { .. } | ConstantIndex { .. } => true,
        _ => false,
    }
}
