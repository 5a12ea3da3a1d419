//! The shim's data structures. The functions that operate on a whole store are in `exec`.

pub mod cleanup;
pub mod coroutine;
pub mod instance;
pub mod pending;
pub mod values;

use std::collections::VecDeque;
use std::sync::Arc;

use cleanup::Cleanup;
use coroutine::{Coroutine, DropQueue};
use instance::{CStackEntry, Companion, Globals, InstanceTable};
use pending::PendingSlots;
use values::StoredValues;

/// The shim's state for one store whose data is `D`.
pub struct Runtime<D: 'static> {
    /// Created with the first transformed instance.
    pub globals: Option<Globals>,
    /// The companion that all modules in the portable form share.
    pub shared_companion: Option<(wasmtime::Instance, Arc<Companion>)>,
    pub instances: InstanceTable,
    /// Indexed by `StackId`.
    pub stacks: Vec<CStackEntry>,
    pub is_stack_protection_disabled: bool,
    /// The innermost coroutine on the native stack.
    pub running: Option<Box<Coroutine>>,
    pub stored_values: StoredValues,
    pub pending: PendingSlots<D>,
    pub drop_queue: Arc<DropQueue>,
    /// Calls into wasm that must succeed, in this order, before another coroutine runs or unwinds.
    pub cleanups: VecDeque<Cleanup>,
    /// Private to `link::version1`.
    pub migration_state: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl<D> Runtime<D> {
    /// For callers that run only during an activation.
    pub fn get_running(&mut self) -> &mut Coroutine {
        self.running.as_mut().expect("a coroutine is running")
    }
}

impl<D> Default for Runtime<D> {
    fn default() -> Self {
        Self {
            globals: None,
            shared_companion: None,
            instances: InstanceTable::default(),
            stacks: Vec::new(),
            is_stack_protection_disabled: false,
            running: None,
            stored_values: StoredValues::default(),
            pending: PendingSlots { current: None, reusable: None },
            drop_queue: Arc::default(),
            cleanups: VecDeque::new(),
            migration_state: None,
        }
    }
}
