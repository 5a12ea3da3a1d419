//! A coroutine: one call that the host started and that may suspend.

use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::task::Waker;

use slab::Slab;
use wasmtime::FuncType;

use super::instance::{InstanceId, StackId};
use super::values::OwnedVal;
use crate::error::Error;
use crate::suspender::{State, Suspender, SuspenderGuard};

/// Consecutive frames of one instance, in that instance's companion.
#[derive(Clone, Copy)]
pub struct Segment {
    pub instance: InstanceId,
    /// 0 if there are no frames.
    pub handle: i32,
}

/// A coroutine's use of one C stack.
#[derive(Clone, Copy)]
pub struct StackRecord {
    pub stack: StackId,
    /// The result of the last `enter_stack` or `leave_stack`.
    pub record: i32,
    /// Whether `leave_stack` is due.
    pub is_entered: bool,
}

/// The definition of a suspending host function, shared by all stores of an engine.
#[derive(Default)]
pub struct HostImport {
    pub suspender: Option<Suspender>,
    /// Set when the function is first added to a store, where wasmtime reveals a closure's type.
    signature: OnceLock<(FuncType, ResultShape)>,
}

/// As much of a list of result types as a `ResumeValue` that is not stored must match.
#[derive(Clone, Copy)]
pub enum ResultShape {
    Empty,
    I32,
    Other,
}

impl HostImport {
    pub fn new(suspender: Option<Suspender>) -> Self {
        Self { suspender, signature: OnceLock::new() }
    }

    pub fn initialize_type(&self, get_type: impl FnOnce() -> FuncType) {
        self.signature.get_or_init(|| {
            let ty = get_type();
            let shape = match (ty.result(0), ty.results().len()) {
                (None, _) => ResultShape::Empty,
                (Some(result), 1) if result.is_i32() => ResultShape::I32,
                _ => ResultShape::Other,
            };
            (ty, shape)
        });
    }

    #[inline]
    pub fn get_signature(&self) -> &(FuncType, ResultShape) {
        self.signature.get().expect("a host function is added to a store before it is called")
    }

    pub fn create_wrong_values_error(&self) -> Error {
        let types: Vec<String> =
            self.get_signature().0.results().map(|ty| ty.to_string()).collect();
        Error::WrongValues(types.join(" "))
    }
}

/// The first four fields are all that a suspended coroutine needs to continue.
pub struct Coroutine {
    /// Outermost first. Segment 0 belongs to the instance of the started function.
    pub segments: Vec<Segment>,
    /// The references in its frames, by the handles that `save_ref` gave.
    pub references: Option<Box<Slab<OwnedVal>>>,
    pub stack_records: Vec<StackRecord>,
    /// The host function that suspended it last.
    pub import: Option<Arc<HostImport>>,

    /// Present if it runs as a future.
    pub waker: Option<Waker>,
    pub suspender: Option<Suspender>,

    /// During an activation, the instance that the shim called or that the unwinding has reached.
    pub current_instance: InstanceId,
    pub is_unwinding: bool,
    /// Whether the activation began while wasm was on the native stack.
    pub is_nested: bool,
}

impl Coroutine {
    pub fn new(root: InstanceId, waker: Option<Waker>, suspender: Option<Suspender>) -> Self {
        Self {
            segments: Vec::new(),
            references: None,
            stack_records: Vec::new(),
            import: None,
            waker,
            suspender,
            current_instance: root,
            is_unwinding: false,
            is_nested: false,
        }
    }

    #[inline]
    pub fn get_import(&self) -> &HostImport {
        self.import.as_ref().expect("a host function suspended the coroutine")
    }
}

/// The coroutines whose continuations were dropped, which can happen without the store.
#[derive(Default)]
pub struct DropQueue {
    is_nonempty: AtomicBool,
    coroutines: Mutex<Vec<Coroutine>>,
}

impl DropQueue {
    fn lock_coroutines(&self) -> MutexGuard<'_, Vec<Coroutine>> {
        self.coroutines.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn push(&self, coroutine: Coroutine) {
        self.lock_coroutines().push(coroutine);
        self.is_nonempty.store(true, Ordering::Release);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.is_nonempty.load(Ordering::Acquire)
    }

    pub fn take_all(&self) -> Vec<Coroutine> {
        self.is_nonempty.store(false, Ordering::Release);
        mem::take(&mut *self.lock_coroutines())
    }
}

/// Owns a suspended coroutine, so that resuming it needs no lookup.
pub struct Continuation {
    /// `None` once the coroutine has ended. During an activation it holds the outer coroutine.
    pub coroutine: Option<Box<Coroutine>>,
    /// Also identifies the store.
    pub drop_queue: Arc<DropQueue>,
    pub suspender_guard: Option<SuspenderGuard>,
}

impl Continuation {
    /// Returns the coroutine, if `drop_queue` is that of its store.
    pub fn get_coroutine(&self, drop_queue: &Arc<DropQueue>) -> Result<&Coroutine, Error> {
        match &self.coroutine {
            Some(coroutine) if Arc::ptr_eq(&self.drop_queue, drop_queue) => Ok(coroutine),
            _ => Err(Error::WrongStore),
        }
    }

    #[inline]
    pub fn set_suspender_state(&self, state: State) {
        if let Some(guard) = &self.suspender_guard {
            guard.set_state(state);
        }
    }
}

impl Drop for Continuation {
    fn drop(&mut self) {
        if let Some(coroutine) = self.coroutine.take() {
            self.drop_queue.push(*coroutine);
        }
    }
}
