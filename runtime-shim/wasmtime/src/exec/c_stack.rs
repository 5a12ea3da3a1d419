//! Calls `enter_stack` and `leave_stack` around each activation. The policy is in the module.
//!
//! Those functions update state that all coroutines on the stack share, and wasmtime may stop them
//! at any call or loop. So the state is copied first, and restored if they fail.

use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use wasmtime::{Result, Trap, Val};

use crate::abi::stack_mode;
use crate::error::Error;
use crate::state::cleanup::Cleanup;
use crate::state::coroutine::StackRecord;
use crate::state::instance::{CStack, CStackEntry, StackId};
use crate::store::Context;

/// The state grows with the number of coroutines. A larger one is not copied if only a call hook
/// could interrupt the operation.
const MAX_OPTIONAL_CHECKPOINT_BYTES: usize = 16 << 10;

fn get_entry<'a, T>(store: &'a mut Context<'_, T>, id: StackId) -> &'a mut CStackEntry {
    &mut store.data_mut().runtime.stacks[id.0 as usize]
}

fn get_records<'a, T>(store: &'a mut Context<'_, T>) -> &'a mut Vec<StackRecord> {
    &mut store.data_mut().runtime.get_running().stack_records
}

/// Makes the running coroutine use those of `stacks` that it does not use yet.
pub fn add_stacks<T>(store: &mut Context<'_, T>, stacks: &[StackId]) -> Result<()> {
    for &stack in stacks {
        let coroutine = store.data_mut().runtime.get_running();
        let mode = if coroutine.is_nested { stack_mode::START_NESTED } else { stack_mode::START };
        let records = &mut coroutine.stack_records;
        if records.iter().all(|record| record.stack != stack) {
            let index = records.len();
            records.reserve_exact(1);
            records.push(StackRecord { stack, record: 0, is_entered: false });
            enter_stack(store, index, mode)?;
        }
    }
    Ok(())
}

/// Switches to the C stacks of the running coroutine, which is being resumed.
pub fn enter_stacks<T>(store: &mut Context<'_, T>) -> Result<()> {
    (0..get_records(store).len())
        .try_for_each(|index| enter_stack(store, index, stack_mode::RESUME))
}

fn enter_stack<T>(store: &mut Context<'_, T>, index: usize, mode: i32) -> Result<()> {
    let StackRecord { stack: id, record, .. } = get_records(store)[index];
    let result = run_transaction(store, id, |store, stack, handle| {
        stack.enter.call(store, (handle, record, mode))
    })?;
    let result = result.ok_or(Error::CStackInconsistent)?;
    let is_overwritten = result < 0;
    let record = if is_overwritten { !result } else { result };
    get_records(store)[index] = StackRecord { stack: id, record, is_entered: true };
    if is_overwritten { Err(Error::CStackOverwritten.into()) } else { Ok(()) }
}

/// Switches back from the C stacks of the running coroutine, which has suspended.
pub fn leave_stacks<T>(store: &mut Context<'_, T>) -> Result<()> {
    for index in (0..get_records(store).len()).rev() {
        let record = get_records(store)[index];
        get_records(store)[index] = leave_stack(store, record, false)?;
    }
    Ok(())
}

pub fn leave_stack<T>(
    store: &mut Context<'_, T>,
    record: StackRecord,
    is_finished: bool,
) -> Result<StackRecord> {
    let result = run_transaction(store, record.stack, |store, stack, handle| {
        stack.leave.call(store, (handle, record.record, is_finished.into()))
    })?;
    Ok(StackRecord { record: result.unwrap_or(0), is_entered: false, ..record })
}

pub fn release_record<T>(store: &mut Context<'_, T>, record: StackRecord) -> Result<()> {
    let outcome = run_transaction(store, record.stack, |store, stack, handle| {
        stack.companion.release_record.call(store, (handle, record.record)).map(|()| 0)
    });
    outcome.map(drop)
}

/// Runs `operation` with stack `id` and its handle. If that fails, restoring the state becomes the
/// first cleanup. Returns `None` if the state is inconsistent.
fn run_transaction<T>(
    store: &mut Context<'_, T>,
    id: StackId,
    operation: impl FnOnce(&mut Context<'_, T>, &CStack, i32) -> Result<i32>,
) -> Result<Option<i32>> {
    let entry = get_entry(store, id);
    if entry.is_inconsistent {
        return Ok(None);
    }
    let (stack, handle) = (entry.stack.clone(), entry.handle);
    let pointer = create_checkpoint(store, id, &stack)?;
    // The allocator may start a nested coroutine, which makes its own checkpoints.
    let bytes = mem::take(&mut get_entry(store, id).checkpoint);
    let outcome = catch_unwind(AssertUnwindSafe(|| operation(store, &stack, handle)));
    match (&outcome, pointer) {
        (Ok(Ok(_)), _) => {}
        (_, Some(pointer)) => {
            stack.pointer.set(&mut *store, pointer)?;
            store.data_mut().runtime.cleanups.push_front(Cleanup::RestoreStack(id, bytes.clone()));
        }
        // Only the allocator can trap, and it runs before the state changes.
        (Ok(Err(error)), None) if error.is::<Trap>() => {}
        (_, None) => get_entry(store, id).is_inconsistent = stack.companion.memory.is_some(),
    }
    get_entry(store, id).checkpoint = bytes;
    outcome.unwrap_or_else(|payload| resume_unwind(payload)).map(Some)
}

/// Copies the state of `stack` to its entry's `checkpoint`, and then returns the stack pointer.
fn create_checkpoint<T>(
    store: &mut Context<'_, T>,
    id: StackId,
    stack: &CStack,
) -> Result<Option<Val>> {
    let Some(memory) = stack.companion.memory else { return Ok(None) };
    if get_entry(store, id).checkpoint.len() > MAX_OPTIONAL_CHECKPOINT_BYTES {
        let (engine, running) = (store.engine(), &store.data().runtime.running);
        // A nested coroutine may have little native stack left.
        let is_nested = running.as_ref().is_some_and(|coroutine| coroutine.is_nested);
        if !(engine.get_consume_fuel() || engine.get_epoch_interruption() || is_nested) {
            return Ok(None);
        }
    }
    let handle = get_entry(store, id).handle;
    let (start, end, _) = stack.companion.open.call(&mut *store, handle)?;
    let mut bytes = mem::take(&mut get_entry(store, id).checkpoint);
    bytes.clear();
    bytes.extend_from_slice(&memory.data(&*store)[start as usize..end as usize]);
    get_entry(store, id).checkpoint = bytes;
    Ok(Some(stack.pointer.get(&*store)))
}

/// Writes the `bytes` of a checkpoint back. The state is addressed from its end, and may have grown.
pub fn restore_stack<T>(store: &mut Context<'_, T>, id: StackId, bytes: &[u8]) -> Result<()> {
    let entry = get_entry(store, id);
    let (companion, handle) = (entry.stack.companion.clone(), entry.handle);
    let (_, end, _) = companion.open.call(&mut *store, handle)?;
    let memory = companion.memory.expect("the checkpoint was read from it");
    Ok(memory.write(store, end as usize - bytes.len(), bytes)?)
}
