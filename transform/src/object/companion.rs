//! The companion as `build.rs` has assembled it from `companion/`, and its exported functions.

use std::sync::LazyLock;

use wasmparser::{FuncType, FunctionBody, Parser, Payload};

use crate::object::symbol::Service;
use crate::util::hash::HashMap;

pub(crate) const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/companion.wasm"));

/// Its exported functions, by name.
pub(crate) static FUNCTIONS: LazyLock<HashMap<&str, (FuncType, FunctionBody)>> =
    LazyLock::new(|| read_functions().expect("build.rs has validated the companion"));

fn read_functions() -> wasmparser::Result<HashMap<&'static str, (FuncType, FunctionBody<'static>)>>
{
    let (mut types, mut functions, mut exports, mut bodies) = (vec![], vec![], vec![], vec![]);
    for payload in Parser::new(0).parse_all(BYTES) {
        match payload? {
            Payload::TypeSection(section) => {
                types = section.into_iter_err_on_gc_types().collect::<Result<_, _>>()?;
            }
            Payload::FunctionSection(section) => {
                functions = section.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::ExportSection(section) => {
                exports = section.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::CodeSectionEntry(body) => bodies.push(body),
            _ => {}
        }
    }
    // It imports no functions, so an export's index is that of its body.
    let exports = exports.iter().filter(|export| export.kind == wasmparser::ExternalKind::Func);
    Ok(exports
        .map(|export| {
            let index = export.index as usize;
            (export.name, (types[functions[index] as usize].clone(), bodies[index].clone()))
        })
        .collect())
}

pub(crate) fn get_service_type(service: Service) -> FuncType {
    FUNCTIONS[service.name()].0.clone()
}
