//! What a module exports for its shim; see `docs/interface.md`.

use std::collections::{BTreeSet, HashSet};

use wasmparser::ValType::I32;

use crate::abi::EXPORT_PREFIX;
use crate::analysis::plan::FunctionKind;
use crate::input::module::list_functions;
use crate::input::opcode;
use crate::object::code::Code;
use crate::object::symbol::{Func, Global, Helper, Shim, ShimHelper, Table, Type};
use crate::runtime::context::{Context, classify_results};
use crate::runtime::definition::{Definition, Export, Signature, make_signature};
use crate::runtime::frames;
use crate::util::index::{FuncIndex, TypeIndex};

/// The exports that do not depend on which helpers are used.
pub(crate) fn list_exports(cx: &Context) -> Vec<(String, Export)> {
    let (plan, module) = (cx.plan, cx.module);
    let mut exports = Vec::new();
    let mut add = |name: &str, export| exports.push((format!("{EXPORT_PREFIX}{name}"), export));
    let function = |helper: ShimHelper| Export::Func(helper.into());
    add("init", function(ShimHelper::Init));
    add("state", Export::GlobalAt(cx.state));
    add("resume", Export::Func(Helper::Dispatcher.into()));
    add("lane0", Export::Global(Global::Value));
    add("table", Export::Table(Table::EscapingFunctions));
    for ty in list_result_getters(cx) {
        add(&format!("result{ty}"), function(ShimHelper::GetResult(ty)));
    }
    for import in module.imported_functions() {
        let non_null = module.signature(import).results().iter().any(|ty| !ty.is_defaultable());
        if non_null && is_instrumented(cx, import) {
            add(&format!("dummy{import}"), function(ShimHelper::GetDummy(import)));
        }
        if plan.indirect.is_bare_import(module, import) {
            add(&format!("import{import}"), Export::Func(Func::Input(import)));
        }
    }
    if plan.options.multi_memory {
        add("memory", Export::Memory(module.memories.len() as u32));
        add("services", Export::Table(Table::Services));
    }
    if let Some(stack) = &plan.c_stack {
        add("stack_pointer", Export::GlobalAt(cx.map_global(stack.pointer)));
        add("enter_stack", function(ShimHelper::EnterStack));
        add("leave_stack", function(ShimHelper::LeaveStack));
    }
    exports
}

/// The export that the module needs once its code uses `global`.
pub(crate) fn get_export_for(global: Global) -> Option<(String, Export)> {
    let (name, export) = match global {
        Global::Lane(lane) => (format!("lane{lane}"), Export::Global(global)),
        Global::Thrown => ("throw".into(), Export::Func(ShimHelper::Throw.into())),
        _ => return None,
    };
    Some((format!("{EXPORT_PREFIX}{name}"), export))
}

/// The types that stand for the results of what the host can call and that may suspend.
pub(super) fn list_result_getters(cx: &Context) -> BTreeSet<TypeIndex> {
    let functions = cx.module.functions.iter_enumerated();
    let callable = functions
        .filter(|&(function, _)| cx.plan.escapes(function) && cx.plan.may_unwind(function));
    callable.map(|(_, &ty)| cx.module.same_results[ty]).collect()
}

pub(super) fn is_instrumented(cx: &Context, import: FuncIndex) -> bool {
    cx.plan.function_kinds[import] == FunctionKind::SuspendRoot
}

pub(super) fn define_init(cx: &Context) -> Definition {
    let mut code = Code::new([]);
    emit_refill_escaping_functions(cx, code.local_get(0).set(Global::Id));
    for import in cx.module.imported_functions().filter(|&import| cx.has_thunk(import)) {
        code.i32_const(import.raw() as i32).i32_const(is_instrumented(cx, import).into());
        code.call(Shim::ClassifyImport).set(Global::ImportKind(import));
    }
    code.i32_const(cx.plan.module_summary.uses.has_handlers().into());
    Definition::function("init", make_signature(&[I32], &[I32]), &mut code)
}

pub(super) fn define_result_getter(cx: &Context, ty: TypeIndex) -> Definition {
    let mut code = Code::new([]);
    code.call(Helper::FinishResume(classify_results(cx.module, ty))).drop().return_();
    Definition::function("get_result", Signature::Like(Type::Results(ty)), &mut code)
}

pub(super) fn define_dummy_getter(cx: &Context, import: FuncIndex) -> Definition {
    let mut code = Code::new([]);
    frames::push_dummies(&mut code, cx.module.signature(import).results());
    let ty = Type::Results(cx.module.functions[import]);
    Definition::function("get_dummy", Signature::Like(ty), &mut code)
}

/// JavaScriptCore makes a new object for each slot that a segment fills. This replaces them with
/// the objects that `ref.func` gives in code and in globals, so that a shim can recognise those.
fn emit_refill_escaping_functions(cx: &Context, code: &mut Code) {
    let segments =
        cx.module.elements.first().map_or(usize::MAX, |first| first.range.start as usize);
    let in_globals = list_functions(cx.module.find_relocations(0..segments));
    let taken = in_globals.chain(cx.plan.module_summary.addresses.iter().copied());
    let taken: HashSet<Func> = taken.map(|function| cx.resolve_reference(function)).collect();
    let functions = cx.escaping_functions.iter().map(|&function| cx.resolve_reference(function));
    for (slot, function) in (0..).zip(functions).filter(|(_, function)| taken.contains(function)) {
        code.i32_const(slot).ref_func(function);
        code.on_table(&[opcode::TABLE_SET], Table::EscapingFunctions);
    }
}
