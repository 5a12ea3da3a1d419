//! The `Suspender` of the 2021 proposal.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

/// Serves one call at a time.
///
/// A host function [bound to one](crate::HostFunc::with_suspender) suspends only calls of a
/// function [bound to the same](crate::Func::with_suspender). Clones are the same `Suspender`.
#[derive(Clone, Debug, Default)]
pub struct Suspender(Arc<AtomicU8>);

/// The state of a [`Suspender`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It has no call.
    Inactive,
    /// Its call is running.
    Active,
    /// Its call is waiting.
    Suspended,
}

impl Suspender {
    /// Makes an inactive `Suspender`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Its state now.
    pub fn state(&self) -> State {
        decode_state(self.0.load(Ordering::Acquire))
    }

    /// Makes it active, or fails with its state if that is not `Inactive`.
    pub(crate) fn acquire(&self) -> Result<SuspenderGuard, State> {
        let (from, to) = (State::Inactive as u8, State::Active as u8);
        match self.0.compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire) {
            Ok(_) => Ok(SuspenderGuard(self.clone())),
            Err(state) => Err(decode_state(state)),
        }
    }
}

fn decode_state(state: u8) -> State {
    [State::Inactive, State::Active, State::Suspended][usize::from(state)]
}

impl PartialEq for Suspender {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Suspender {}

/// Makes a coroutine's `Suspender` inactive when dropped, however the coroutine ends.
pub(crate) struct SuspenderGuard(Suspender);

impl SuspenderGuard {
    pub fn set_state(&self, state: State) {
        self.0.0.store(state as u8, Ordering::Release);
    }
}

impl Drop for SuspenderGuard {
    fn drop(&mut self) {
        self.set_state(State::Inactive);
    }
}
