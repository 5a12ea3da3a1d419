//! Gives a module the functions of the companion, whose source is in `companion/`.
//!
//! A module in the portable form imports them. One with a frame memory of its own gets a copy of
//! each frame helper, and calls the other functions through a table that its companion fills.

use wasm_encoder::Encode;
use wasmparser::FunctionBody;

use crate::abi::Word;
use crate::input::instr::Immediates;
use crate::input::opcode;
use crate::object::code::{Code, make_memarg};
use crate::object::companion::{BYTES, FUNCTIONS};
use crate::object::symbol::{Helper, Service, ShimHelper, Table, Type};
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Signature};

/// The name under which the companion exports `helper`, if it does.
fn get_export_name(helper: Helper) -> Option<String> {
    let suffix = |word| if word == Word::I32 { "" } else { "w" };
    Some(match helper {
        Helper::Save(word, count) => format!("s{}{count}", suffix(word)),
        Helper::Restore(word, count) => format!("r{}{count}", suffix(word)),
        Helper::Frame(count) => format!("ef{count}"),
        Helper::WholeFrame(count) => format!("sf{count}"),
        Helper::ShimHelper(ShimHelper::BeginUnwinding) => "begin".into(),
        Helper::RestoreFrame(count) => format!("rf{count}"),
        Helper::Service(service) => service.name().into(),
        _ => return None,
    })
}

/// Returns `None` if `helper` is not one of the companion's.
pub(super) fn define_helper(cx: &Context, helper: Helper) -> Option<Definition> {
    let name = get_export_name(helper)?;
    let (ty, body) = &FUNCTIONS[name.as_str()];
    let signature = Signature::New(ty.clone());
    let code = cx.plan.options.multi_memory.then(|| match helper {
        Helper::Service(service) => {
            let mut code = Code::new([]);
            code.push_arguments(ty.params().len()).i32_const(service as i32);
            code.call_through(Table::Services, Type::Service(service)).finish()
        }
        _ => copy_body(body, cx.module.memories.len() as u32).expect("the companion is valid"),
    });
    Some(Definition { name, signature, code })
}

/// Copies a frame helper so that it uses `memory`. Its only callee is `reserve`.
fn copy_body(body: &FunctionBody, memory: u32) -> wasmparser::Result<Code> {
    let mut code = Code::default();
    let mut reader = body.get_operators_reader()?;
    code.raw(&BYTES[body.range().start as usize..reader.original_position() as usize]);
    while !reader.eof() {
        let start = reader.original_position() as usize;
        reader.read()?;
        let bytes = &BYTES[start..reader.original_position() as usize];
        match bytes[0] {
            opcode::CALL => _ = code.call(Helper::Service(Service::Reserve)),
            opcode::I32_LOAD..=opcode::I64_STORE32 => {
                let mut immediates = Immediates::of(bytes);
                let [_align, offset] = [(); 2].map(|()| immediates.read_index());
                make_memarg(memory, offset).encode(&mut code.raw(&bytes[..1]).bytes);
            }
            _ => _ = code.raw(bytes),
        }
    }
    Ok(code)
}
