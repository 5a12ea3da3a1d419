//! What every code generator needs to know about the module.

use wasmparser::{FuncType, RefType, ValType};

use crate::abi::{Conventions, barrier};
use crate::analysis::plan::{FunctionKind, Plan};
use crate::input::instr::CallTarget;
use crate::input::module::{Module, is_builtin};
use crate::input::types::make_concrete_ref;
use crate::object::code::Origin;
use crate::object::companion::get_service_type;
use crate::object::packed::SymbolTable;
use crate::object::symbol::{AsyncifyHelper, Func, Global, Helper, Results, Tag, Type};
use crate::util::index::{
    FuncIndex, GlobalIndex, IndexVec, TagIndex, TypeIndex, index_range, index_vec,
};

/// What all generated code needs to know.
pub(crate) struct Context<'a> {
    pub plan: &'a Plan<'a>,
    pub module: &'a Module<'a>,
    pub conventions: Conventions,
    /// The globals that every module gets, imported ones first. Their indices are fixed in advance,
    /// since code names them so often.
    pub fixed_globals: Vec<FixedGlobal>,
    /// The index of the state global.
    pub state: u32,
    pub imports_host_tag: bool,
    /// Whether the offset map needs instructions.
    pub offsets: bool,
    pub has_names: bool,

    /// The functions of the input that the host may get hold of, as far as a shim needs to know
    /// them, by type.
    pub escaping_functions: Vec<FuncIndex>,
    /// By canonical type: whether an indirect call could reach an escaping function that may
    /// unwind.
    pub unwinding_types: IndexVec<TypeIndex, bool>,
    pub symbols: SymbolTable,
}

pub(crate) struct FixedGlobal {
    pub name: &'static str,
    pub ty: ValType,
    pub import: Option<(&'static str, &'static str)>,
}

impl<'a> Context<'a> {
    pub fn new(plan: &'a Plan<'a>, fixed_globals: Vec<FixedGlobal>, offsets: bool) -> Self {
        let (module, conventions) = (plan.module, plan.conventions);
        let uses = plan.module_summary.uses;
        let mut cx = Self {
            plan,
            module,
            conventions,
            fixed_globals,
            state: 0,
            imports_host_tag: conventions.has_shim && uses.catch_all && uses.rethrow,
            offsets,
            has_names: module.custom_sections.iter().any(|custom| custom.name == "name"),
            escaping_functions: Vec::new(),
            unwinding_types: index_vec![false; module.types.len()],
            symbols: SymbolTable::default(),
        };
        cx.escaping_functions = module.functions.indices().filter(|&f| cx.is_escaping(f)).collect();
        cx.escaping_functions.sort_by_key(|&function| module.canonical_type(function));
        for &function in cx.escaping_functions.iter().filter(|&&function| plan.may_unwind(function))
        {
            for ty in module.supertypes(module.functions[function]) {
                cx.unwinding_types[ty] = true;
            }
        }
        cx.state = cx.get_fixed_global("state");
        cx
    }

    /// The index of a fixed global.
    pub fn get_fixed_global(&self, name: &str) -> u32 {
        let position = self.fixed_globals.iter().position(|global| global.name == name);
        let position = position.expect("this ABI has that global");
        let imported = self.fixed_globals[position].import.is_some();
        position as u32
            + if imported { self.module.imported.globals } else { self.module.globals.len() as u32 }
    }

    /// The new index of one of the input's globals.
    pub fn map_global(&self, global: GlobalIndex) -> u32 {
        let index = global.raw();
        let added = self.fixed_globals.iter().take_while(|global| global.import.is_some());
        index + if index < self.module.imported.globals { 0 } else { added.count() as u32 }
    }

    /// The new index of one of the input's tags.
    pub fn map_tag(&self, tag: TagIndex) -> u32 {
        tag.raw() + u32::from(self.imports_host_tag && tag.raw() >= self.module.imported.tags)
    }

    pub fn list_known_tags(&self) -> impl Iterator<Item = Tag> + use<> {
        let inputs = index_range(0..self.module.tags.len()).map(Tag::Input);
        inputs.chain(self.imports_host_tag.then_some(Tag::Host))
    }

    pub fn payload(&self, tag: Tag) -> &'a [ValType] {
        match tag {
            Tag::Input(tag) => self.module.get_payload(tag),
            Tag::Host => &[ValType::EXTERNREF],
            Tag::Placeholder => &[],
        }
    }

    /// Somewhere to note where a body's code came from, if a custom section will ask.
    pub fn create_origin(&self, moves_labels: bool) -> Option<Box<Origin>> {
        let labels = (moves_labels && self.has_names).then(Vec::new);
        (self.offsets || labels.is_some()).then(|| Box::new(Origin::new(self.offsets, labels)))
    }

    /// Whether anything will ask the offset map where a body went.
    pub fn maps_bodies(&self) -> bool {
        self.offsets || self.has_names || self.plan.options.explain
    }

    /// Whether a function is re-entered to rewind even if it has no suspend point.
    pub fn forwards_reentry(&self, function: FuncIndex) -> bool {
        self.plan.is_reentered(function) && self.plan.has_tail_call[function]
    }

    pub fn has_barrier(&self) -> bool {
        self.conventions.has_shim
    }

    /// Whether each handler must restore the barrier. Otherwise import thunks do so as an exception
    /// passes, but a tail call leaves no thunk on the stack.
    pub fn handlers_restore_barrier(&self) -> bool {
        self.has_tail_calls()
    }

    /// Whether a callee can be replaced by another instance's function, which then returns unwinding
    /// with no thunk or guard on the stack to set `state`. Unwind checks then test the barrier.
    pub fn has_tail_calls(&self) -> bool {
        self.has_barrier() && self.plan.module_summary.uses.tail_call
    }

    /// Whether legacy handlers keep track of the exceptions that the host threw.
    pub fn tracks_exceptions(&self) -> bool {
        self.conventions.has_shim && self.plan.module_summary.uses.legacy_try
    }

    pub fn has_thunk(&self, function: FuncIndex) -> bool {
        match self.module.function_imports.get(function) {
            Some((module, _)) if self.has_barrier() => !is_builtin(module),
            _ => self.plan.function_kinds[function] == FunctionKind::SuspendRoot,
        }
    }

    /// What a call of a function calls.
    pub fn resolve_callee(&self, function: FuncIndex, mediated: impl FnOnce() -> bool) -> Func {
        match self.plan.function_kinds[function] {
            FunctionKind::Intrinsic(intrinsic) => Helper::Intrinsic(intrinsic).into(),
            _ if self.has_thunk(function) && mediated() => Helper::ImportThunk(function).into(),
            _ if self.plan.is_checked_import(function) => {
                AsyncifyHelper::CheckedImport(function).into()
            }
            _ => Func::Input(function),
        }
    }

    /// What a reference to a function, or an export of it, refers to.
    pub fn resolve_reference(&self, function: FuncIndex) -> Func {
        let is_bare = self.plan.indirect.is_bare_import(self.module, function);
        // A call guard handles an unlisted import as it does any other foreign function.
        let is_guarded = || self.plan.indirect.tables.iter().all(|table| table.foreign);
        if self.plan.is_checked_import(function) && (is_bare || is_guarded()) {
            Func::Input(function)
        } else if self.plan.has_export_thunk(function) {
            Helper::ImportThunk(function).into()
        } else {
            self.resolve_callee(function, || !is_bare)
        }
    }

    fn is_escaping(&self, function: FuncIndex) -> bool {
        let is_import = self.module.is_import(function);
        self.conventions.has_shim
            && self.plan.escapes(function)
            && !(is_import && self.resolve_reference(function) == Func::Input(function))
    }

    pub fn func_type(&self, ty: Type) -> FuncType {
        let input = |ty| self.module.func_type(ty);
        match ty {
            Type::Input(ty) => input(ty).clone(),
            Type::Params(ty) => FuncType::new([], input(ty).params().iter().copied()),
            Type::Results(ty) => FuncType::new([], input(ty).results().iter().copied()),
            Type::Guard(class) => {
                let target = self.plan.indirect.classes[class];
                let ty = target.ty(self.module);
                let callee = match target {
                    CallTarget::Table { table, .. } => self.module.tables[table].index_type(),
                    _ => make_concrete_ref(true, ty),
                };
                let params = input(ty).params().iter().copied().chain([callee]);
                FuncType::new(params, input(ty).results().iter().copied())
            }
            Type::Service(service) => get_service_type(service),
            Type::EmptyStruct | Type::ByteArray => unreachable!("not a function type"),
        }
    }

    pub fn results(&self, results: Results) -> &'a [ValType] {
        results.map_or(&[ValType::I32], |ty| self.module.func_type(ty).results())
    }

    /// A global's name, its type and, if that is `i32`, its first value.
    pub fn describe_global(&self, global: Global) -> (&'static str, ValType, i32) {
        match global {
            Global::SuspendIndex => ("site", ValType::I32, 0),
            Global::OsrValue(ty, _) => ("handover", ty, 0),
            Global::Dummy(ty) => ("dummy", ty.nullable().into(), 0),
            Global::Id => ("id", ValType::I32, 0),
            Global::FromHost => ("from_host", ValType::I32, 0),
            Global::Value => ("value", ValType::I32, 0),
            Global::NextHeader => ("next_header", ValType::I64, 0),
            Global::ImportKind(_) => ("import_kind", ValType::I32, barrier::HOST),
            Global::TableVersion(_) => ("table_version", ValType::I64, 0),
            Global::OwnSlotCount(_) => ("own_slot_count", ValType::I32, 0),
            Global::LookupCount(_) => ("lookup_count", ValType::I32, 0),
            Global::HighestStackPointer(ty) => ("highest_stack_pointer", ty, 0),
            Global::StackLimit(ty) => ("stack_limit", ty, 0),
            Global::SharedStackBound(_, ty) => ("shared_stack_bound", ty, 0),
            Global::StackCount => ("stack_count", ValType::I32, 0),
            Global::Thrown => ("thrown", RefType::EXNREF.into(), 0),
            Global::Lane(_) => ("lane", ValType::I64, 0),
            Global::Transfer(ty, _) => ("transfer", ty, 0),
            Global::CallerIndex => ("caller_index", ValType::I32, 0),
            Global::LastFrame(pointer) => ("last_frame", pointer, 0),
            Global::Serial => ("serial", ValType::I32, 0),
            Global::Cursor(_) => ("cursor", ValType::I32, 0),
            Global::SavedRefCount(_) => ("kept", ValType::I32, 0),
        }
    }
}

/// The results of a function type, as resume points tell them apart.
pub(crate) fn classify_results(module: &Module, ty: TypeIndex) -> Results {
    let common = matches!(module.func_type(ty).results(), [] | [ValType::I32]);
    (!common).then(|| module.same_results[ty])
}
