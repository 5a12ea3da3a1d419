//! Branch hints, which name a function and an offset in its body.

use std::collections::BTreeMap;

use wasmparser::{BinaryReader, BranchHint, BranchHintSectionReader};

use crate::custom_sections::bodies::Bodies;
use crate::custom_sections::dropped::Dropped;
use crate::input::opcode::{BR_IF, IF};
use crate::object::offset_map::BodyMap;
use crate::util::encode::encode_custom_data;

/// Gives each hint to every copy of its branch.
pub(super) fn relocate(data: &[u8], wasm: &[u8], bodies: &Bodies) -> Result<Vec<u8>, Dropped> {
    // Engines want functions and offsets in ascending order, each once.
    let mut functions: BTreeMap<u32, BTreeMap<u32, bool>> = BTreeMap::new();
    for function in BranchHintSectionReader::new(BinaryReader::new(data, 0))? {
        let function = function?;
        for hint in function.hints {
            let hint = hint?;
            for body in bodies.find_by_function(function.func) {
                if let Some((offset, taken)) = relocate_hint(hint, body, wasm) {
                    functions.entry(body.new_index).or_default().insert(offset, taken);
                }
            }
        }
    }

    let mut section = wasm_encoder::BranchHints::new();
    for (index, hints) in functions {
        let hints = hints.into_iter().map(|(offset, taken)| wasm_encoder::BranchHint {
            branch_func_offset: offset,
            branch_hint_value: taken.into(),
        });
        section.function_hints(index, hints);
    }
    Ok(encode_custom_data(&section))
}

/// `None` if the branch is gone, or the hint was not on one.
fn relocate_hint(hint: BranchHint, body: &BodyMap, wasm: &[u8]) -> Option<(u32, bool)> {
    let old = body.old.start.checked_add(hint.func_offset)?;
    let found = body.instructions.binary_search_by_key(&old, |&(old, _)| old).ok()?;
    let new = body.instructions[found].1;
    let inverted = body.inverted.binary_search(&old).is_ok();
    matches!(wasm[new as usize], IF | BR_IF).then(|| (new - body.new.start, hint.taken != inverted))
}
