//! Establishes what is known about the C stack. `docs/c-stack.md` says what each fact allows.
//!
//! A fact comes from a flag, a name, a toolchain's marks or a matched prologue and epilogue. What is
//! not established stays unknown, since a wrong guess would change the guest's state.
//!
//! Cost: one linear pass over the functions that write the pointer, if separate stacks are possible.
//! Otherwise only a sample of them is read.

mod pointer_uses;

use memchr::memmem;
use serde::Serialize;
use wasm_encoder::SectionId;
use wasmparser::{ExternalKind, TypeRef, ValType};

use crate::analysis::c_stack::pointer_uses::{PointerUses, StackLimit, find_pointer_uses};
use crate::error::{Error, ErrorKind, Result};
use crate::input::instr::CallTarget;
use crate::input::module::Module;
use crate::input::names;
use crate::options::CStackOptions;
use crate::scan::summary::{FunctionSummary, ModuleSummary};
use crate::util::index::{FuncIndex, GlobalIndex, IndexVec, index_vec};

const MEMORY_GROW: &str = "memory.grow";
const ALLOCATOR_NAMES: [&str; 4] =
    ["malloc", "dlmalloc", "emscripten_builtin_malloc", "__wbindgen_malloc"];
/// A module that calls one of these works with the bounds of its own stack.
const BOUND_GETTERS: [&str; 3] =
    ["emscripten_stack_get_base", "emscripten_stack_get_end", "emscripten_stack_get_free"];

/// A global is the pointer once this many functions have a frame on it, or else if it has the most.
const DECISIVE_FRAME_COUNT: u32 = 4;
/// An export that only sets the pointer, such as Emscripten's `stackRestore`, is no longer than this.
const MAX_SETTER_BYTES: usize = 96;
const MAX_STACK_BYTES: u64 = 1 << 30;

pub(crate) struct CStack {
    pub pointer: GlobalIndex,
    /// Whether it is an `i64`.
    pub wide: bool,
    pub initial_pointer: Option<u64>,
    pub host_can_set: bool,
    pub separate: Option<SeparateStacks>,
    pub report: CStackReport,
}

/// How to give an overlapping call a stack of its own.
pub(crate) struct SeparateStacks {
    pub size: u64,
    pub allocator: Allocator,
    pub max_count: u32,
    pub limits: Vec<StackLimit>,
    /// Whether a suspended call with no stack in use may go on with another stack.
    pub may_move_on_resume: bool,
    /// The input offsets of the writes that need an overflow check, ascending.
    pub checked_writes: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(crate) enum Allocator {
    /// It takes a size, and perhaps an alignment.
    Function(FuncIndex),
    MemoryGrow,
}

/// What was found out about the C stack, and how.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CStackReport {
    /// The input's index of the global that is the stack pointer.
    pub pointer: u32,
    /// `flag`, `name` or `frames`.
    pub pointer_source: &'static str,
    /// Whether the host has a means to set it.
    pub host_can_set: bool,
    /// The bytes of each separate stack, if overlapping calls get one.
    pub size: Option<u64>,
    /// `flag`, or `layout` for the room beneath the first stack pointer.
    pub size_source: Option<&'static str>,
    /// The function that provides separate stacks, or `memory.grow`.
    pub allocator: Option<String>,
    /// Why overlapping calls share the stack, if they do.
    pub shared_because: Option<&'static str>,
}

struct Finder<'a> {
    module: &'a Module<'a>,
    summaries: &'a IndexVec<FuncIndex, FunctionSummary>,
    options: &'a CStackOptions,
    pointer_type: ValType,
}

pub(crate) fn find_c_stack(
    module: &Module,
    module_summary: &ModuleSummary,
    summaries: &IndexVec<FuncIndex, FunctionSummary>,
    options: &CStackOptions,
) -> Result<Option<CStack>> {
    let pointer_type = module.memories.first().map_or(ValType::I32, |it| it.index_type());
    let finder = Finder { module, summaries, options, pointer_type };
    let Some((pointer, pointer_source)) = finder.find_pointer()? else {
        if options.stack_size.is_none() && options.stack_allocator.is_none() {
            return Ok(None);
        }
        return Err(Error::new(ErrorKind::Options, "cannot find the module's C stack pointer")
            .with_help("give the global's name or index with `--stack-pointer`"));
    };
    let separate = finder.plan_separate_stacks(module_summary, pointer)?;
    let host_can_set = finder.can_host_set(pointer);
    let plan = separate.as_ref().ok();
    let report = CStackReport {
        pointer: pointer.raw(),
        pointer_source,
        host_can_set,
        size: plan.map(|plan| plan.size),
        size_source: plan.map(|_| if options.stack_size.is_some() { "flag" } else { "layout" }),
        allocator: plan.map(|plan| match plan.allocator {
            Allocator::Function(function) => names::name_functions(module).swap_remove(function),
            Allocator::MemoryGrow => MEMORY_GROW.into(),
        }),
        shared_because: separate.as_ref().err().copied(),
    };
    Ok(Some(CStack {
        pointer,
        wide: pointer_type == ValType::I64,
        initial_pointer: finder.get_initial_value(pointer),
        host_can_set,
        separate: separate.ok(),
        report,
    }))
}

impl<'a> Finder<'a> {
    /// Each name that an import, an export or the name section gives to an entity of `kind`.
    fn list_names(&self, kind: ExternalKind) -> impl Iterator<Item = (u32, &'a str)> {
        let module = self.module;
        let imported = module.imports().filter(move |import| {
            matches!(import.ty, TypeRef::Global(_)) && kind == ExternalKind::Global
        });
        (0..)
            .zip(imported.map(|import| import.name))
            .chain(names::list_exported(module, kind))
            .chain(names::read_name_section(module, kind))
    }

    /// What a flag's value names, by name or by index.
    fn resolve_name(&self, kind: ExternalKind, name: &str) -> Option<u32> {
        let named = self.list_names(kind).find(|&(_, other)| other == name);
        named.map(|(index, _)| index).or_else(|| name.parse().ok())
    }

    fn can_be_pointer(&self, global: GlobalIndex) -> bool {
        let ty = self.module.globals.get(global);
        !self.module.memories.is_empty()
            && ty.is_some_and(|ty| ty.mutable && ty.content_type == self.pointer_type)
    }

    fn get_initial_value(&self, global: GlobalIndex) -> Option<u64> {
        let values = &self.module.global_values;
        values.iter().find(|&&(other, _)| other == global).map(|&(_, value)| value)
    }

    fn find_uses(&self, function: FuncIndex, pointer: GlobalIndex) -> PointerUses {
        self.summaries[function]
            .with_operand_types(|code| find_pointer_uses(self.module, code, pointer))
    }

    fn list_writers(&self, pointer: GlobalIndex) -> impl Iterator<Item = FuncIndex> {
        let functions = self.module.defined_functions();
        functions.filter(move |&it| self.summaries[it].list_written_globals().any(|g| g == pointer))
    }

    fn find_pointer(&self) -> Result<Option<(GlobalIndex, &'static str)>> {
        let find = |name| {
            let global = self.resolve_name(ExternalKind::Global, name).map(GlobalIndex::from_raw);
            global.filter(|&global| self.can_be_pointer(global))
        };
        if let Some(name) = &self.options.stack_pointer {
            let message = format!(
                "the stack pointer `{name}` is not a mutable {} global of a module with a memory",
                self.pointer_type
            );
            let global = find(name).ok_or_else(|| Error::new(ErrorKind::Options, message))?;
            return Ok(Some((global, "flag")));
        }
        let by_frames = || self.find_pointer_by_frames().map(|global| (global, "frames"));
        Ok(find("__stack_pointer").map(|global| (global, "name")).or_else(by_frames))
    }

    fn find_pointer_by_frames(&self) -> Option<GlobalIndex> {
        let mut counts: IndexVec<GlobalIndex, _> = index_vec![0; self.module.globals.len()];
        for function in self.module.defined_functions() {
            let mut globals = self.summaries[function].list_written_globals();
            // A prologue comes first, which keeps this linear.
            let Some(global) = globals.find(|&global| self.can_be_pointer(global)) else {
                continue;
            };
            let uses = self.find_uses(function, global);
            counts[global] += u32::from(uses.has_epilogue && uses.is_address);
            if counts[global] == DECISIVE_FRAME_COUNT {
                return Some(global);
            }
        }
        counts.indices().filter(|&global| counts[global] > 0).max_by_key(|&global| counts[global])
    }

    fn can_host_set(&self, pointer: GlobalIndex) -> bool {
        let module = self.module;
        let is_setter = |function: FuncIndex| {
            !module.is_import(function)
                && module.get_body_range(function).len() <= MAX_SETTER_BYTES
                && !module.signature(function).params().is_empty()
                && matches!(
                    self.find_uses(function, pointer),
                    PointerUses { sets_arbitrary_value: true, has_epilogue: false, .. }
                )
        };
        pointer.raw() < module.imported.globals
            || module.exports.iter().any(|export| match export.kind {
                ExternalKind::Global => export.index == pointer.raw(),
                ExternalKind::Func => is_setter(FuncIndex::from_raw(export.index)),
                _ => false,
            })
    }

    /// The inner error says why overlapping calls have to share the stack.
    fn plan_separate_stacks(
        &self,
        module_summary: &ModuleSummary,
        pointer: GlobalIndex,
    ) -> Result<Result<SeparateStacks, &'static str>> {
        let options = self.options;
        let is_requested = options.stack_size.is_some() || options.stack_allocator.is_some();
        if let Some(size) = options.stack_size.filter(|size| !(16..=MAX_STACK_BYTES).contains(size))
        {
            let message =
                format!("the stack size {size} is not from 16 to {MAX_STACK_BYTES} bytes");
            return Err(Error::new(ErrorKind::Options, message));
        }
        let Some(allocator) = self.find_allocator(module_summary)? else {
            return Ok(Err("the module has no known allocator"));
        };
        let Some(size) = options.stack_size.or_else(|| self.find_size(pointer)) else {
            if !is_requested {
                return Ok(Err("the size of the stack is not known"));
            }
            return Err(Error::new(ErrorKind::Options, "cannot find the size of the C stack")
                .with_help("give it with `--stack-size`"));
        };
        // Separate stacks must leave most of a bounded memory to the guest.
        let memory = self.module.memories[0];
        let max_bytes = memory.maximum.map_or(u64::MAX, |pages| pages.saturating_mul(1 << 16));
        let mut plan = SeparateStacks {
            size: size.next_multiple_of(16),
            allocator,
            max_count: if is_requested {
                u32::MAX
            } else {
                (max_bytes.min(1 << 31) / 4 / size) as u32
            },
            limits: Vec::new(),
            may_move_on_resume: true,
            checked_writes: Vec::new(),
        };
        let mut has_fixed_limit = self.calls_bound_getter();
        for function in self.list_writers(pointer) {
            let uses = self.find_uses(function, pointer);
            has_fixed_limit |= uses.has_fixed_limit;
            plan.may_move_on_resume &= !uses.holds_pointer_across_call;
            plan.checked_writes.extend(uses.lowering_writes);
            plan.limits.extend(uses.limits);
        }
        plan.limits.sort_by_key(|limit| (limit.global, limit.is_upper));
        plan.limits.dedup();
        has_fixed_limit |= plan.limits.windows(2).any(|pair| pair[0].global == pair[1].global);
        plan.limits.retain(|limit| self.can_be_pointer(limit.global));
        Ok(match plan.max_count {
            _ if is_requested => Ok(plan),
            _ if has_fixed_limit => Err("the module relies on the bounds of its own stack"),
            0 => Err("another stack would take more than a quarter of the memory's maximum"),
            _ => Ok(plan),
        })
    }

    /// The stack grows down from its first pointer, so that bounds its size. Data segments do not:
    /// a snapshot of the memory has some inside the stack.
    fn find_size(&self, pointer: GlobalIndex) -> Option<u64> {
        let top = self.get_initial_value(pointer)?;
        let exported = names::list_exported(self.module, ExternalKind::Global).into_iter();
        let marks = exported.filter(|&(_, name)| matches!(name, "__stack_low" | "__data_end"));
        let values = marks.filter_map(|(it, _)| self.get_initial_value(GlobalIndex::from_raw(it)));
        let bottom = values.filter(|&address| address < top).max().unwrap_or(0);
        Some(top - bottom).filter(|size| (16..=MAX_STACK_BYTES).contains(size))
    }

    fn find_allocator(&self, module_summary: &ModuleSummary) -> Result<Option<Allocator>> {
        let has_allocator_type = |&function: &FuncIndex| {
            let ty = self.module.functions.get(function).map(|&ty| self.module.func_type(ty));
            let pointer = self.pointer_type;
            ty.is_some_and(|ty| {
                ty.results() == [pointer]
                    && (ty.params() == [pointer] || ty.params() == [pointer; 2])
            })
        };
        match self.options.stack_allocator.as_deref() {
            Some(MEMORY_GROW) => return Ok(Some(Allocator::MemoryGrow)),
            Some(name) => {
                let function = self.resolve_name(ExternalKind::Func, name).map(FuncIndex::from_raw);
                let message = format!(
                    "the stack allocator `{name}` is not a function that takes a size and returns an address"
                );
                let function = function.filter(has_allocator_type).ok_or_else(|| {
                    Error::new(ErrorKind::Options, message)
                        .with_help("give its name or index, or `memory.grow`")
                })?;
                return Ok(Some(Allocator::Function(function)));
            }
            None => {}
        }
        let named = self.list_names(ExternalKind::Func);
        let mut functions = named
            .filter(|(_, name)| ALLOCATOR_NAMES.contains(name))
            .map(|(function, _)| FuncIndex::from_raw(function));
        if let Some(function) = functions.find(has_allocator_type) {
            return Ok(Some(Allocator::Function(function)));
        }
        // Rust's allocators use only the pages that their own `memory.grow` returns.
        let uses = module_summary.uses;
        let may_grow = !uses.memory_size
            && (self.options.stack_size.is_some() || uses.memory_grow && self.is_rust());
        if !may_grow && self.options.stack_size.is_some() {
            return Err(Error::new(ErrorKind::Options, "cannot find an allocator for C stacks")
                .with_help("export `malloc`, or name one with `--stack-allocator`"));
        }
        Ok(may_grow.then_some(Allocator::MemoryGrow))
    }

    /// A stripped module has no `producers`, but its allocator's assertions name their source file.
    fn is_rust(&self) -> bool {
        let module = self.module;
        let data = module.sections[SectionId::Data as usize].clone().unwrap_or_default();
        let mut producers = module.custom_sections.iter().filter(|it| it.name == "producers");
        producers.any(|section| memmem::find(section.data, b"\x04Rust").is_some())
            || memmem::find(&module.bytes[data], b"/dlmalloc.rs").is_some()
    }

    fn calls_bound_getter(&self) -> bool {
        let named = self.list_names(ExternalKind::Func);
        let getters = named.filter(|(_, name)| BOUND_GETTERS.contains(name));
        let getters: Vec<_> =
            getters.map(|(it, _)| CallTarget::Function(FuncIndex::from_raw(it))).collect();
        let mut calls = self.summaries.iter().flat_map(|summary| &summary.calls);
        !getters.is_empty() && calls.any(|call| getters.contains(call))
    }
}
