//! What the scheduling of passes needs to know about a module.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use anyhow::Result;
use wasmparser::{FunctionBody, Operator, Parser, Payload, TypeRef};

#[derive(Default)]
pub struct ModuleSummary {
    pub memory_count: u32,
    /// The functions that call an import from the module `asyncify`, their direct callees, and
    /// any duplicates that the optimizer could substitute for those.
    pub boundary_functions: Vec<u32>,
    /// Whether its `target_features` section enables GC.
    pub declares_gc: bool,
    /// The bytes of the name section, including its header.
    pub name_section: Option<Range<usize>>,
}

pub fn summarize_module(wasm: &[u8]) -> Result<ModuleSummary> {
    let mut summary = ModuleSummary::default();
    let (mut intrinsics, mut bodies) = (BTreeSet::new(), Vec::new());
    let (mut import_count, mut previous_section_end) = (0, 8);
    for payload in Parser::new(0).parse_all(wasm) {
        let payload = payload?;
        match &payload {
            Payload::ImportSection(section) => {
                for import in section.clone().into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Memory(_) => summary.memory_count += 1,
                        TypeRef::Func(_) | TypeRef::FuncExact(_) => {
                            intrinsics
                                .extend((import.module == "asyncify").then_some(import_count));
                            import_count += 1;
                        }
                        _ => {}
                    }
                }
            }
            Payload::MemorySection(section) => summary.memory_count += section.count(),
            Payload::CodeSectionEntry(body) if !intrinsics.is_empty() => {
                bodies.push(summarize_body(body, wasm)?);
            }
            Payload::CustomSection(section) if section.name() == "target_features" => {
                summary.declares_gc = section.data().windows(4).any(|entry| entry == b"+\x02gc");
            }
            Payload::CustomSection(section) if section.name() == "name" => {
                summary.name_section = Some(previous_section_end..section.range().end as usize);
            }
            _ => {}
        }
        if let Some((_, range)) = payload.as_section() {
            previous_section_end = range.end as usize;
        }
    }
    summary.boundary_functions = find_boundary_functions(&bodies, import_count, &intrinsics);
    Ok(summary)
}

struct BodySummary {
    callees: BTreeSet<u32>,
    /// A hash of the instructions without the calls, so that duplicates of a function are equal.
    hash: u64,
}

fn summarize_body(body: &FunctionBody, wasm: &[u8]) -> Result<BodySummary> {
    let (mut callees, mut hasher) = (BTreeSet::new(), DefaultHasher::new());
    let mut reader = body.get_operators_reader()?;
    while !reader.eof() {
        let start = reader.original_position() as usize;
        match reader.read()? {
            Operator::Call { function_index } | Operator::ReturnCall { function_index } => {
                callees.insert(function_index);
            }
            _ => hasher.write(&wasm[start..reader.original_position() as usize]),
        }
    }
    Ok(BodySummary { callees, hash: hasher.finish() })
}

fn find_boundary_functions(
    bodies: &[BodySummary],
    import_count: u32,
    intrinsics: &BTreeSet<u32>,
) -> Vec<u32> {
    let get_body = |function: &u32| bodies.get(function.checked_sub(import_count)? as usize);
    let hashes: BTreeSet<u64> = bodies
        .iter()
        .filter(|body| !body.callees.is_disjoint(intrinsics))
        .flat_map(|body| body.callees.iter().filter_map(get_body).chain([body]))
        .map(|body| body.hash)
        .collect();
    let functions = (import_count..).zip(bodies);
    functions.filter(|(_, body)| hashes.contains(&body.hash)).map(|(index, _)| index).collect()
}
