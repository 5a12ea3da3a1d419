//! Determines what indirect calls can reach.
//!
//! Calls through one table, or by reference, with one type form a *class*. A class reaches the
//! functions of a matching type that can get into that table, and perhaps *foreign* ones, which the
//! module does not define. A call that can reach a foreign function goes through a call guard,
//! which asks the shim whether the callee is suspendable (`call-guard.wat`).
//!
//! Invariant: the callees of a class are over-approximated, never missed.
//!
//! Cost: linear in the calls and the element segments.

use std::collections::{HashMap, HashSet};

use wasmparser::{
    CompositeInnerType, ConstExpr, ElementItems, ElementKind, ExternalKind, Operator, RefType,
    StorageType, TypeRef, ValType,
};

use crate::abi::Conventions;
use crate::input::instr::CallTarget;
use crate::input::module::{
    InputRelocation, Module, count_items, evaluate_constant, get_sole_operator, is_builtin,
    list_functions,
};
use crate::options::Options;
use crate::scan::summary::{FunctionSummary, ModuleSummary};
use crate::util::index::{
    CallClassId, FuncIndex, GlobalIndex, IndexVec, TableIndex, TypeIndex, index_vec,
};

/// The slots that hold only null or functions of this module, unless another module or the host
/// writes them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trusted {
    /// They start at this global's value, or at 0.
    pub base: Option<GlobalIndex>,
    pub count: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Table {
    /// It is imported or exported.
    pub visible: bool,
    /// It may hold any function whose address is taken.
    pub dynamic: bool,
    /// It may hold a foreign function.
    pub foreign: bool,
    /// Calls through it must be ready for a foreign function to suspend.
    open: bool,
    pub trusted: Trusted,
}

pub(crate) struct IndirectCalls {
    /// With canonical types.
    pub classes: IndexVec<CallClassId, CallTarget>,
    pub tables: IndexVec<TableIndex, Table>,
    /// Whether references to foreign functions can get into the module.
    pub foreign_refs: bool,
    /// By function index.
    pub address_taken: IndexVec<FuncIndex, bool>,
    pub exported: IndexVec<FuncIndex, bool>,
    ids: HashMap<CallTarget, CallClassId>,
    /// Pairs of a table and a function that an active segment puts there.
    placed: HashSet<(TableIndex, FuncIndex)>,
}

impl IndirectCalls {
    pub(crate) fn new(
        module: &Module,
        module_summary: &ModuleSummary,
        summaries: &IndexVec<FuncIndex, FunctionSummary>,
        options: &Options,
        conventions: Conventions,
    ) -> Self {
        let mut this = Self {
            classes: IndexVec::new(),
            tables: index_vec![Table::default(); module.tables.len()],
            foreign_refs: false,
            address_taken: index_vec![false; module.functions.len()],
            exported: index_vec![false; module.functions.len()],
            ids: HashMap::new(),
            placed: HashSet::new(),
        };
        for &target in summaries.iter().flat_map(|summary| &summary.calls) {
            if let Some(class) = canonicalize(module, target) {
                this.ids.entry(class).or_insert_with(|| this.classes.push(class));
            }
        }
        for function in
            list_functions(&module.relocations).chain(module_summary.addresses.iter().copied())
        {
            this.address_taken[function] = true;
        }
        for export in &module.exports {
            match export.kind {
                ExternalKind::Func => this.exported[FuncIndex::from_raw(export.index)] = true,
                ExternalKind::Table => {
                    this.tables[TableIndex::from_raw(export.index)].visible = true
                }
                _ => {}
            }
        }
        this.tables.raw[..module.imported.tables as usize]
            .iter_mut()
            .for_each(|t| t.visible = true);
        this.foreign_refs = this.admits_foreign_refs(module, module_summary);
        this.analyze_tables(module, module_summary, options, conventions);
        this
    }

    /// The class of an indirect call.
    pub fn get_class(&self, module: &Module, target: CallTarget) -> Option<CallClassId> {
        canonicalize(module, target).map(|class| self.ids[&class])
    }

    pub fn is_guarded(&self, target: CallTarget) -> bool {
        match target {
            CallTarget::Function(_) => false,
            CallTarget::Table { table, .. } => self.tables[table].foreign,
            CallTarget::Ref { .. } => self.foreign_refs,
        }
    }

    pub(crate) fn is_open(&self, target: CallTarget) -> bool {
        match target {
            CallTarget::Table { table, .. } => self.tables[table].open,
            _ => self.is_guarded(target),
        }
    }

    /// Whether a call can find `function` there, types aside.
    pub(crate) fn may_contain(&self, target: CallTarget, function: FuncIndex) -> bool {
        match target {
            CallTarget::Table { table, .. } if !self.tables[table].dynamic => {
                self.placed.contains(&(table, function))
            }
            _ => self.address_taken[function],
        }
    }

    /// An import that is also exported keeps its identity, so no thunk can stand in for it.
    pub fn is_bare_import(&self, module: &Module, function: FuncIndex) -> bool {
        module.is_import(function) && self.exported[function]
    }

    fn admits_foreign_refs(&self, module: &Module, module_summary: &ModuleSummary) -> bool {
        let top = |ty: &ValType| ty.as_reference_type().map(|ty| module.get_top_type(ty));
        let in_fields = has_function_fields(module);
        let carries = |ty: &ValType| {
            top(ty) == Some(RefType::FUNCREF) || in_fields && top(ty) == Some(RefType::ANYREF)
        };
        let in_signature = |ty: TypeIndex| {
            let ty = module.func_type(ty);
            ty.params().iter().chain(ty.results()).any(carries)
        };
        let imported = module.imports().any(|import| match import.ty {
            _ if is_builtin(import.module) => false,
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => in_signature(TypeIndex::from_raw(ty)),
            TypeRef::Table(ty) => carries(&ty.element_type.into()),
            TypeRef::Global(ty) => carries(&ty.content_type),
            TypeRef::Tag(ty) => in_signature(TypeIndex::from_raw(ty.func_type_idx)),
            TypeRef::Memory(_) => false,
        });
        let exported =
            module.exports.iter().any(|export| match (export.kind, export.index as usize) {
                (ExternalKind::Func | ExternalKind::FuncExact, at) => {
                    in_signature(module.functions[at])
                }
                (ExternalKind::Table, at) => carries(&module.tables[at].element_type.into()),
                (ExternalKind::Global, at) => carries(&module.globals[at].content_type),
                (ExternalKind::Tag, at) => in_signature(module.tags[at]),
                (ExternalKind::Memory, _) => false,
            });
        let bare = module
            .imported_functions()
            .any(|f| self.address_taken[f] && self.is_bare_import(module, f));
        // A struct can pass as an `externref`, with functions in its fields.
        imported || exported || bare || in_fields && module_summary.uses.converts_extern
    }

    fn analyze_tables(
        &mut self,
        module: &Module,
        module_summary: &ModuleSummary,
        options: &Options,
        conventions: Conventions,
    ) {
        let mut bare: IndexVec<TableIndex, _> = index_vec![false; self.tables.len()];
        let mut spans: IndexVec<TableIndex, _> = index_vec![Vec::new(); self.tables.len()];
        for &table in &module.filled_tables {
            self.tables[table].dynamic = true;
        }
        for element in &module.elements {
            let ElementKind::Active { table_index, offset_expr } = &element.kind else { continue };
            let table = TableIndex::from_raw(table_index.unwrap_or(0));
            spans[table].push((offset_expr, count_items(&element.items)));
            let items = match &element.items {
                ElementItems::Functions(items) => items.range(),
                ElementItems::Expressions(_, items) => items.range(),
            };
            for &(_, relocation) in
                module.find_relocations(items.start as usize..items.end as usize)
            {
                match relocation {
                    InputRelocation::Global(_) => self.tables[table].dynamic = true,
                    InputRelocation::Function(function) => {
                        bare[table] |= self.is_bare_import(module, function);
                        self.placed.insert((table, function));
                    }
                }
            }
        }
        // Under Binaryen's ABI no shim is there to refuse a foreign function.
        let all_open = options.imports.is_none() || options.open_tables || !conventions.has_shim;
        for (index, table) in self.tables.iter_mut_enumerated() {
            let (ty, imported) = (module.tables[index], index < module.imported.tables as usize);
            table.dynamic |= module_summary.written[index];
            let tainted = bare[index] || table.dynamic && self.foreign_refs;
            table.foreign = tainted || table.visible;
            if !tainted {
                table.trusted =
                    find_trusted_range(&spans[index], if imported { 0 } else { ty.initial });
            }
            // Linkers leave slot 0 empty for the null pointer.
            let filled: u64 = spans[index].iter().map(|&(_, count)| u64::from(count)).sum();
            let room = ty.maximum != Some(ty.initial) || filled + 1 < ty.initial.max(2);
            table.open = table.foreign && (all_open || imported || tainted || room);
        }
    }
}

fn has_function_fields(module: &Module) -> bool {
    let holds_function = |ty: StorageType| matches!(ty, StorageType::Val(ValType::Ref(ty)) if module.get_top_type(ty) == RefType::FUNCREF);
    module.types.iter().any(|ty| match &ty.composite_type.inner {
        CompositeInnerType::Struct(ty) => ty.fields.iter().any(|f| holds_function(f.element_type)),
        CompositeInnerType::Array(ty) => holds_function(ty.0.element_type),
        _ => false,
    })
}

fn canonicalize(module: &Module, target: CallTarget) -> Option<CallTarget> {
    match target {
        CallTarget::Function(_) => None,
        CallTarget::Table { table, ty } => {
            Some(CallTarget::Table { table, ty: module.canonical[ty] })
        }
        CallTarget::Ref { ty } => Some(CallTarget::Ref { ty: module.canonical[ty] }),
    }
}

/// `own` is the initial size of a table that the module defines, else 0.
fn find_trusted_range(spans: &[(&ConstExpr, u32)], own: u64) -> Trusted {
    match spans.first() {
        _ if own > 0 => Trusted { base: None, count: own.min(u32::MAX.into()) as u32 },
        Some(&(offset, count)) => match get_sole_operator(offset) {
            Some(Operator::GlobalGet { global_index }) => {
                Trusted { base: Some(GlobalIndex::from_raw(global_index)), count }
            }
            _ if evaluate_constant(offset) == Some(0) => Trusted { base: None, count },
            _ => Trusted::default(),
        },
        None => Trusted::default(),
    }
}
