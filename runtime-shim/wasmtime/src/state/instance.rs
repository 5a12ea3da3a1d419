//! The transformed instances of a store, and their added exports.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use wasmtime::{
    AsContext, AsContextMut, FuncType, Global, Instance, Memory, ModuleExport, TypedFunc, Val,
    ValType,
};

use crate::abi::barrier::BarrierId;

/// An index into [`InstanceTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InstanceId(pub u32);

impl InstanceId {
    /// Version 1 reserves 0 and 1.
    const FIRST_WASM_ID: i32 = 2;

    pub fn to_wasm(self) -> i32 {
        self.0.cast_signed() + Self::FIRST_WASM_ID
    }

    pub fn from_wasm(id: i32) -> Option<Self> {
        u32::try_from(id - Self::FIRST_WASM_ID).ok().map(Self)
    }
}

/// An index into `Runtime::stacks`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StackId(pub u32);

/// A mutable `i32` global. Unlike a call, an access cannot run out of fuel, time or native stack.
#[derive(Clone, Copy)]
pub struct I32Global(pub Global);

const TYPE_CHECKED: &str = "the global's type was checked when linking";

impl I32Global {
    pub fn get(self, store: impl AsContext) -> i32 {
        self.0.get_numeric(store).and_then(|value| value.i32()).expect(TYPE_CHECKED)
    }

    pub fn set(self, store: impl AsContextMut, value: i32) {
        self.0.set(store, Val::I32(value)).expect(TYPE_CHECKED);
    }
}

/// The globals that all modules and companions of a store import.
#[derive(Clone, Copy)]
pub struct Globals {
    pub barrier: I32Global,
    pub version: Global,
}

impl Globals {
    /// Invalidates what the modules have cached about their tables and open segments.
    pub fn increment_version(self, mut store: impl AsContextMut) {
        let version = self.version.get(&store).unwrap_i64();
        self.version.set(&mut store, Val::I64(version + 1)).expect("`version` is a mutable i64");
    }
}

/// The exports of one companion instance.
pub struct Companion {
    /// `None` if C stack operations are atomic, so that they need no checkpoint.
    pub memory: Option<Memory>,
    pub commit: TypedFunc<(i32, i32), i32>,
    pub discard: TypedFunc<(), i32>,
    pub open: TypedFunc<i32, (u32, u32, i64)>,
    pub release: TypedFunc<i32, ()>,
    pub get_used_bytes: TypedFunc<(), u32>,
    pub create_stack: TypedFunc<(), i32>,
    pub release_record: TypedFunc<(i32, i32), ()>,
}

/// The functions of one C stack, which all instances with the same stack pointer share.
pub struct CStack {
    pub pointer: Global,
    pub enter: TypedFunc<(i32, i32, i32), i32>,
    pub leave: TypedFunc<(i32, i32, i32), i32>,
    pub companion: Arc<Companion>,
}

pub struct CStackEntry {
    pub stack: Arc<CStack>,
    /// The result of the companion's `create_stack`.
    pub handle: i32,
    /// The state before the last operation that copied it.
    pub checkpoint: Vec<u8>,
    /// Whether an operation without a checkpoint was interrupted.
    pub is_inconsistent: bool,
}

/// Functions without parameters, looked up by their result types.
#[derive(Default)]
pub struct ExportsByResults(pub Vec<(FuncType, ModuleExport)>);

impl ExportsByResults {
    pub fn find_export(&self, expected: &FuncType) -> Option<&ModuleExport> {
        let has_same_results = |ty: &FuncType| {
            ty.results().len() == expected.results().len()
                && ty.results().zip(expected.results()).all(|(a, b)| ValType::eq(&a, &b))
        };
        self.0.iter().find(|(ty, _)| has_same_results(ty)).map(|(_, export)| export)
    }
}

/// The numbered exports of a transformed module, which all its instances share.
#[derive(Default)]
pub struct ModuleLayout {
    pub version: u32,
    pub result_getters: ExportsByResults,
    pub dummy_getters: ExportsByResults,
    /// The `laneN` exports with their `N`.
    pub lanes: Vec<(usize, ModuleExport)>,
    /// The `importN` exports with their `N`.
    pub reexported_imports: Vec<(usize, ModuleExport)>,
}

/// A transformed instance, as `exec` drives it. `link::version1` presents a version 1 instance
/// through the same functions.
pub struct LinkedInstance {
    pub id: InstanceId,
    pub instance: Instance,
    pub layout: Arc<ModuleLayout>,
    pub globals: Globals,
    pub companion: Arc<Companion>,
    pub resume: TypedFunc<(i32, i32, i32), i32>,
    pub state: I32Global,
    pub has_handlers: bool,
    /// Present if the instance neither sets nor reads `barrier` around a suspending import.
    pub start_unwind: Option<TypedFunc<(), ()>>,
    /// Its C stack, and those of the instances that it imports functions from, transitively.
    pub stacks: Vec<StackId>,
    /// The barrier id of its function import 0.
    pub first_import_barrier: BarrierId,
}

/// A function that a coroutine can suspend through.
#[derive(Clone, Copy)]
pub enum FunctionKind {
    Escaping(InstanceId),
    /// A suspending host function, with the instance that exports it again, if any.
    SuspendingHost(Option<InstanceId>),
}

#[derive(Default)]
pub struct InstanceTable {
    pub list: Vec<Arc<LinkedInstance>>,
    /// By function address. `None` marks a barrier that an instance exports again.
    pub function_kinds: FxHashMap<usize, Option<FunctionKind>>,
    /// How many instances have their escaping functions in `function_kinds`. They are added on
    /// demand, since most stores never look one up.
    pub indexed_count: usize,
    /// How many function imports have a barrier id.
    pub import_count: i32,
}

impl InstanceTable {
    pub fn get(&self, id: InstanceId) -> &Arc<LinkedInstance> {
        &self.list[id.0 as usize]
    }

    pub fn get_next_id(&self) -> InstanceId {
        InstanceId(self.list.len() as u32)
    }
}
