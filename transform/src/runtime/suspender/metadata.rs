//! The JSON that tells a shim what JavaScript cannot ask a module; see `docs/interface.md`.

use std::collections::BTreeMap;

use serde::Serialize;
use wasmparser::{ExternalKind, RefType, ValType};

use crate::abi::VERSION;
use crate::analysis::plan::FunctionKind;
use crate::input::module::{Module, is_builtin};
use crate::input::names;
use crate::runtime::context::Context;
use crate::runtime::definition::Numbering;
use crate::runtime::suspender::exports::{is_instrumented, list_result_getters};
use crate::util::hash::IndexSet;
use crate::util::index::TypeIndex;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    version: u32,
    types: Vec<(String, String, i64)>,
    /// A shim cannot list them itself: engines leave builtins out, and JavaScriptCore refuses to
    /// describe imports with typed references.
    imports: Vec<Option<(&'a str, &'a str, usize, u8)>>,
    escaping: Vec<(usize, usize)>,
    index_shifts: Vec<(u32, u32)>,
    export_count: usize,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    excluded: BTreeMap<u32, String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    host_stack: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    frames: Option<&'a [u32]>,
}

pub(super) fn build_json(cx: &Context, numbering: &Numbering) -> Vec<u8> {
    let has_function_names = !names::read_name_section(cx.module, ExternalKind::Func).is_empty();
    let module = cx.module;
    let mut types = IndexSet::<TypeIndex>::default();
    let mut intern = |function| types.insert_full(module.canonical_type(function)).0;
    let imports = module.function_imports.iter_enumerated().map(|(function, &(from, name))| {
        let instrumented = is_instrumented(cx, function).into();
        (!is_builtin(from)).then(|| (from, name, intern(function), instrumented))
    });
    let imports = imports.collect();
    let runs = cx
        .escaping_functions
        .chunk_by(|&a, &b| module.canonical_type(a) == module.canonical_type(b));
    let escaping = runs.map(|run| (intern(run[0]), run.len())).collect();

    let getters = list_result_getters(cx);
    let describe_type = |&ty: &TypeIndex| {
        let getter = getters.get(&module.same_results[ty]).map_or(-1, |it| i64::from(it.raw()));
        let ty = module.func_type(ty);
        (spell_types(module, ty.params()), spell_types(module, ty.results()), getter)
    };
    let metadata = Metadata {
        version: VERSION,
        types: types.iter().map(describe_type).collect(),
        imports,
        escaping,
        index_shifts: list_index_shifts(cx, numbering),
        export_count: numbering.added_export_count,
        excluded: list_excluded(cx),
        host_stack: cx.plan.c_stack.as_ref().is_some_and(|stack| stack.host_can_set),
        frames: has_function_names.then_some(&numbering.resume_functions),
    };
    serde_json::to_vec(&metadata).expect("all keys are numbers or strings")
}

fn list_index_shifts(cx: &Context, numbering: &Numbering) -> Vec<(u32, u32)> {
    let exported = cx.module.defined_functions().filter(|&it| cx.plan.indirect.exported[it]);
    let mut shifts: Vec<_> = exported
        .filter_map(|function| Some((function, numbering.functions[function]?)))
        .map(|(function, index)| (index, index - function.raw()))
        .collect();
    shifts.dedup_by_key(|&mut (_, shift)| shift);
    shifts
}

fn list_excluded(cx: &Context) -> BTreeMap<u32, String> {
    let kinds = &cx.plan.function_kinds;
    if !kinds.contains(&FunctionKind::Excluded) {
        return BTreeMap::new();
    }
    let names = names::name_functions(cx.module).into_iter_enumerated();
    let excluded = names.filter(|&(function, _)| kinds[function] == FunctionKind::Excluded);
    excluded.map(|(function, name)| (function.raw(), name)).collect()
}

fn spell_types(module: &Module, types: &[ValType]) -> String {
    let spell_type = |ty: &ValType| match *ty {
        ValType::I32 => 'i',
        ValType::I64 => 'l',
        ValType::F32 => 'f',
        ValType::F64 => 'd',
        ValType::V128 => 'v',
        ValType::Ref(ty) => {
            let letter = match module.get_top_type(ty) {
                RefType::EXTERNREF => 'e',
                RefType::FUNCREF => 'r',
                RefType::EXNREF => 'x',
                _ => 'a',
            };
            if ty.is_nullable() { letter } else { letter.to_ascii_uppercase() }
        }
    };
    types.iter().map(spell_type).collect()
}
