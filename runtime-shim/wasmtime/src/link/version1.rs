//! Runs modules of interface version 1, by presenting them to `exec` as version 2.
//!
//! All version 1 instances of a store act as one logical instance: they unwind together, into one
//! segment. Host functions stand in for the version 2 exports. Every indirect call through a shared
//! table is checked, and version 2 functions are barriers.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use slab::Slab;
use wasmtime::{
    AsContextMut, Extern, Func, Global, Instance, IntoFunc, Result, TypedFunc, Val, ValType,
    WasmParams, WasmResults,
};

use super::companion::{CompanionModules, create_global};
use super::exports::{get_function, get_i32_global, get_integer_global};
use super::imports::{LinkRequest, collect_stacks, create_instance, find_or_add_stack};
use super::services::create_service;
use crate::abi::{OWN_FUNCTION, SUSPENDED, barrier, is_added_import, stack_mode};
use crate::error::Error;
use crate::exec::barrier::{is_wasm_on_stack, run_with_barrier};
use crate::exec::functions::{classify_callee, classify_function};
use crate::state::instance::{CStack, Companion, I32Global, InstanceId, LinkedInstance, StackId};
use crate::store::{Context, RawCaller};

/// The output of `wasm-suspend --companion` in release 0.1.
const COMPANION_BYTES: &[u8] = include_bytes!("version1_companion.wasm");
/// The `source` of `resume` for the results of another instance's frame.
const FROM_INSTANCE: i32 = 2;

/// Returns the version 2 name for the version 1 import or export `name`.
pub fn translate_name(name: &str) -> &str {
    match name {
        "take" => "resume_value",
        "keep" => "save_ref",
        "fetch" => "restore_ref",
        "keep_thrown" => "save_thrown",
        "throw_kept" => "throw_saved",
        "finish" => "result",
        "zero" => "dummy",
        _ => name,
    }
}

type ResumeFunc = TypedFunc<(i32, i32, i32), i32>;

/// The version 1 state of a store.
struct Migration {
    companion_instance: Instance,
    companion: Arc<Companion>,
    start_unwind: TypedFunc<(), ()>,
    owner: TypedFunc<i32, i32>,
    state: SharedState,
}

#[derive(Clone, Default)]
struct SharedState(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Each instance's id, `~s.resume` and `~s.unwinding`.
    instances: Vec<(InstanceId, ResumeFunc, I32Global)>,
    /// A handle is an index here.
    stacks: Vec<Stack>,
    /// A record is a key here, plus 1.
    allocations: Slab<StackAllocation>,
}

impl SharedState {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_unwinding(&self, mut store: impl AsContextMut, is_unwinding: bool) {
        for (_, _, global) in &self.lock().instances {
            global.set(&mut store, is_unwinding.into());
        }
    }
}

fn wrap_typed<T, P: WasmParams, R: WasmResults, A, B>(
    store: &mut Context<'_, T>,
    body: impl IntoFunc<crate::store::Data<T>, A, B>,
) -> Result<TypedFunc<P, R>> {
    Func::wrap(&mut *store, body).typed(store)
}

fn get_migration<T>(
    store: &mut Context<'_, T>,
    companions: &CompanionModules,
) -> Result<Arc<Migration>> {
    if let Some(Ok(migration)) = store.data().runtime.migration_state.clone().map(Arc::downcast) {
        return Ok(migration);
    }
    let module = companions.get_module(store.engine(), 1, || COMPANION_BYTES.to_vec())?;
    let instance = Instance::new(&mut *store, module, &[])?;
    let commit = get_function::<i32, i32>(&mut *store, instance, "commit")?;
    let discard = get_function::<(), i32>(&mut *store, instance, "discard")?;
    let owner = get_function::<i32, i32>(&mut *store, instance, "owner")?;
    let state = SharedState::default();
    let [for_commit, for_discard, for_create, for_release, for_unwind] =
        std::array::from_fn(|_| state.clone());
    let get_owner = owner.clone();
    let companion = Companion {
        memory: None,
        commit: wrap_typed(store, move |mut caller: RawCaller<'_, T>, handle: i32, _: i32| {
            for_commit.set_unwinding(&mut caller, false);
            commit.call(caller, handle)
        })?,
        discard: wrap_typed(store, move |mut caller: RawCaller<'_, T>| {
            for_discard.set_unwinding(&mut caller, false);
            discard.call(caller, ())
        })?,
        // Only whether the range is empty is meaningful.
        open: wrap_typed(store, move |caller: RawCaller<'_, T>, handle: i32| {
            get_owner.call(caller, handle).map(|owner| (0, owner, 0_i64))
        })?,
        release: get_function(&mut *store, instance, "release")?,
        get_used_bytes: get_function(&mut *store, instance, "used")?,
        create_stack: wrap_typed(store, move || for_create.lock().stacks.len() as i32 - 1)?,
        release_record: wrap_typed(
            store,
            move |mut caller: RawCaller<'_, T>, _: i32, record: u32| {
                for_release.lock().release_allocation(&mut caller.as_context_mut(), record)
            },
        )?,
    };
    let start_unwind = wrap_typed(store, move |mut caller: RawCaller<'_, T>| -> Result<()> {
        let records = &caller.data_mut().runtime.get_running().stack_records;
        if records.iter().any(|record| record.record == 0) {
            return Err(Error::NoCStack.into());
        }
        for_unwind.set_unwinding(caller, true);
        Ok(())
    })?;
    let companion = Arc::new(companion);
    let migration =
        Arc::new(Migration { companion_instance: instance, companion, start_unwind, owner, state });
    store.data_mut().runtime.migration_state = Some(migration.clone());
    Ok(migration)
}

pub fn link_instance<T>(
    store: &mut Context<'_, T>,
    companions: &CompanionModules,
    request: &LinkRequest<'_>,
) -> Result<LinkedInstance> {
    let migration = get_migration(store, companions)?;
    let mut imports = request.imports.to_vec();
    for import in request.module.imports().filter(|import| is_added_import(import.module())) {
        let importer = request.importer.clone();
        imports.push(match import.name() {
            "barrier" => request.globals.barrier.0.into(),
            "check" => Func::wrap(&mut *store, move |caller: RawCaller<'_, T>, callee, is_open| {
                check_callee(caller, importer.get().copied(), callee, is_open)
            })
            .into(),
            "left_out" => Func::wrap(&mut *store, |index: u32| -> Result<()> {
                Err(Error::LeftOut(index).into())
            })
            .into(),
            name => match migration.companion_instance.get_export(&mut *store, name) {
                Some(export) => export,
                None => create_service(store, translate_name(name), import.ty(), &importer)?,
            },
        });
    }
    let instance = create_instance(store, request.module, &imports)?;

    let id = store.data().runtime.instances.get_next_id();
    get_function::<i32, ()>(&mut *store, instance, "~s.init")?.call(&mut *store, id.to_wasm())?;
    if let Ok(distrust) = get_function::<(u32, u32), ()>(&mut *store, instance, "~s.distrust") {
        distrust.call(&mut *store, (0, u32::MAX))?;
    }
    let mark = get_function::<(u32, i32), i32>(&mut *store, instance, "~s.mark")?;
    for index in 0..request.function_imports.kinds.len() {
        let is_instrumented = mark.call(&mut *store, (index as u32, barrier::HOST))? == 1;
        let id = request.function_imports.classify_import(store, 1, index, is_instrumented)?;
        let token = if id == barrier::SUSPENDING_IMPORT { barrier::NONE } else { id };
        mark.call(&mut *store, (index as u32, token))?;
    }
    let own_stack = link_stack(store, request, &migration, instance)?;
    let resume = get_function(&mut *store, instance, "~s.resume")?;
    let unwinding = get_i32_global(&mut *store, instance, "~s.unwinding")?;
    migration.state.lock().instances.push((id, resume, unwinding));

    let for_resume = migration.clone();
    let resume = move |mut caller: RawCaller<'_, T>, handle: i32, source: i32, value: i32| {
        let run = || resume_frames(&mut caller, &for_resume, id, (handle, source, value));
        let outcome = catch_unwind(AssertUnwindSafe(run));
        for_resume.state.set_unwinding(caller, false);
        outcome.unwrap_or_else(|payload| resume_unwind(payload))
    };
    Ok(LinkedInstance {
        id,
        instance,
        layout: request.layout.clone(),
        globals: request.globals,
        companion: migration.companion.clone(),
        resume: wrap_typed(store, resume)?,
        state: I32Global(create_global(store, ValType::I32, Val::I32(0))?),
        has_handlers: true,
        start_unwind: Some(migration.start_unwind.clone()),
        stacks: collect_stacks(store, request, own_stack),
        first_import_barrier: request.function_imports.first_barrier,
    })
}

/// The `check` import. It never vouches for a slot.
fn check_callee<T>(
    mut caller: RawCaller<'_, T>,
    importer: Option<InstanceId>,
    callee: Option<Func>,
    is_instrumented: i32,
) -> Result<i32> {
    let store = &mut caller.as_context_mut();
    if is_instrumented == 0 && callee.and_then(|func| classify_function(store, func)).is_some() {
        return Ok(barrier::UNINSTRUMENTED_CALL);
    }
    Ok(match classify_callee(store, importer, callee)? {
        OWN_FUNCTION | barrier::SUSPENDING_IMPORT => barrier::NONE,
        id => id,
    })
}

/// Runs the frames of a coroutine that started in instance `root`, each in the instance that owns it.
fn resume_frames<T>(
    caller: &mut RawCaller<'_, T>,
    migration: &Migration,
    root: InstanceId,
    mut params @ (handle, ..): (i32, i32, i32),
) -> Result<i32> {
    let mut owner = InstanceId::from_wasm(migration.owner.call(&mut *caller, handle)?);
    loop {
        let id = owner.unwrap_or(root);
        let instances = &migration.state;
        let resume =
            instances.lock().instances.iter().rfind(|it| it.0 == id).map(|it| it.1.clone());
        let status = resume.expect("frames have a linked owner").call(&mut *caller, params)?;
        owner = InstanceId::from_wasm(status);
        if status == SUSPENDED || owner.is_none() && id == root {
            return Ok(status);
        }
        params = (handle, FROM_INSTANCE, 0);
    }
}

/// A C stack. One coroutine at a time uses the module's own, and each other gets a separate one.
struct Stack {
    pointer: Global,
    /// The `~s.stack` export of each instance that has this pointer.
    allocators: Vec<Func>,
    is_own_stack_used: bool,
    /// The pointer into the module's own stack, while a separate stack is current.
    own_pointer: Option<i64>,
    free_stack_tops: Vec<i64>,
}

struct StackAllocation {
    stack: usize,
    is_separate: bool,
    top: i64,
    pointer: i64,
    /// During an activation, the pointer to return to if it is into a separate stack.
    outer_pointer: Option<i64>,
}

fn get_address(value: Val) -> i64 {
    value.i64().or(value.i32().map(i64::from)).unwrap_or(0)
}

fn set_pointer<T>(store: &mut Context<'_, T>, pointer: Global, address: i64) -> Result<()> {
    let is_wide = pointer.ty(&*store).content().is_i64();
    pointer.set(store, if is_wide { Val::I64(address) } else { Val::I32(address as i32) })
}

fn link_stack<T>(
    store: &mut Context<'_, T>,
    request: &LinkRequest<'_>,
    migration: &Migration,
    instance: Instance,
) -> Result<Option<StackId>> {
    let allocator = instance.get_export(&mut *store, "~s.stack").and_then(Extern::into_func);
    let (Some(allocator), false) = (allocator, store.data().runtime.is_stack_protection_disabled)
    else {
        return Ok(None);
    };
    let pointer = get_integer_global(&mut *store, instance, "~s.sp")?;
    let [for_enter, for_leave] = std::array::from_fn(|_| migration.state.clone());
    let id = find_or_add_stack(store, request, pointer, |store| {
        let index = migration.state.lock().stacks.len();
        migration.state.lock().stacks.push(Stack {
            pointer,
            allocators: Vec::new(),
            is_own_stack_used: false,
            own_pointer: None,
            free_stack_tops: Vec::new(),
        });
        let enter = move |mut caller: RawCaller<'_, T>, _: i32, record: u32, mode: i32| {
            enter_stack(&mut caller.as_context_mut(), &for_enter, index, record, mode)
        };
        let leave = move |mut caller: RawCaller<'_, T>, _: i32, record: u32, finished: i32| {
            let store = &mut caller.as_context_mut();
            for_leave.lock().leave_stack(store, record, finished != 0).map(|()| record)
        };
        let (enter, leave) = (wrap_typed(store, enter)?, wrap_typed(store, leave)?);
        Ok(CStack { pointer, enter, leave, companion: migration.companion.clone() })
    })?;
    // A version 2 instance may own the stack, and then allocates by its own policy.
    let entry = &store.data().runtime.stacks[id.0 as usize];
    if Arc::ptr_eq(&entry.stack.companion, &migration.companion) {
        migration.state.lock().stacks[entry.handle as usize].allocators.push(allocator);
    }
    Ok(Some(id))
}

/// Returns record 0 if no stack is available. The coroutine then runs as an ordinary call does.
fn enter_stack<T>(
    store: &mut Context<'_, T>,
    state: &SharedState,
    index: usize,
    mut record: u32,
    mode: i32,
) -> Result<u32> {
    let pointer = state.lock().stacks[index].pointer;
    if record == 0 {
        // The callers of a nested coroutine will reuse the space below their frames.
        let is_nested = mode == stack_mode::START_NESTED
            || store
                .data()
                .runtime
                .globals
                .is_some_and(|it| it.barrier.get(&*store) == barrier::IDLE)
                && is_wasm_on_stack(&*store);
        let is_separate =
            is_nested || std::mem::replace(&mut state.lock().stacks[index].is_own_stack_used, true);
        let own_top = state.lock().stacks[index].own_pointer;
        let top = match is_separate {
            true => allocate_stack(store, state, index)?,
            false => Some(own_top.unwrap_or_else(|| get_address(pointer.get(&*store)))),
        };
        let Some(top) = top else { return Ok(0) };
        let allocation =
            StackAllocation { stack: index, is_separate, top, pointer: top, outer_pointer: None };
        record = state.lock().allocations.insert(allocation) as u32 + 1;
    }
    let State { stacks, allocations, .. } = &mut *state.lock();
    let (stack, allocation) = (&mut stacks[index], &mut allocations[record as usize - 1]);
    let current = get_address(pointer.get(&*store));
    let own_pointer = stack.own_pointer.unwrap_or(current);
    if !allocation.is_separate && own_pointer != allocation.pointer && is_wasm_on_stack(&*store) {
        return Err(Error::CStackInUse.into());
    }
    allocation.outer_pointer = stack.own_pointer.map(|_| current);
    stack.own_pointer = allocation.is_separate.then_some(own_pointer);
    set_pointer(store, pointer, allocation.pointer)?;
    Ok(record)
}

fn allocate_stack<T>(
    store: &mut Context<'_, T>,
    state: &SharedState,
    index: usize,
) -> Result<Option<i64>> {
    if let Some(top) = state.lock().stacks[index].free_stack_tops.pop() {
        return Ok(Some(top));
    }
    let allocators = state.lock().stacks[index].allocators.clone();
    for allocator in allocators {
        let mut top = [Val::I32(0)];
        run_with_barrier(store, barrier::HOST, |store| allocator.call(store, &[], &mut top))?;
        if get_address(top[0]) != 0 {
            return Ok(Some(get_address(top[0])));
        }
    }
    Ok(None)
}

impl State {
    fn leave_stack<T>(
        &mut self,
        store: &mut Context<'_, T>,
        record: u32,
        is_finished: bool,
    ) -> Result<()> {
        let Some(key) = record.checked_sub(1) else { return Ok(()) };
        let allocation = &mut self.allocations[key as usize];
        let stack = &mut self.stacks[allocation.stack];
        allocation.pointer = get_address(stack.pointer.get(&*store));
        if is_finished && !allocation.is_separate {
            allocation.top = allocation.pointer;
        }
        let own_pointer = stack.own_pointer.unwrap_or(allocation.pointer);
        stack.own_pointer = allocation.outer_pointer.map(|_| own_pointer);
        set_pointer(store, stack.pointer, allocation.outer_pointer.unwrap_or(own_pointer))
    }

    fn release_allocation<T>(&mut self, store: &mut Context<'_, T>, record: u32) -> Result<()> {
        let Some(allocation) = self.allocations.try_remove(record as usize - 1) else {
            return Ok(());
        };
        let stack = &mut self.stacks[allocation.stack];
        if allocation.is_separate {
            stack.free_stack_tops.push(allocation.top);
            return Ok(());
        }
        stack.is_own_stack_used = false;
        // A running call may have frames below the abandoned ones, which then stay.
        if allocation.pointer == allocation.top || is_wasm_on_stack(&*store) {
            return Ok(());
        }
        set_pointer(store, stack.pointer, allocation.top)
    }
}
