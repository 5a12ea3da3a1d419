//! Deferred calls into wasm. Each can fail for lack of fuel, time or native stack, and is retried.

use super::coroutine::{Segment, StackRecord};
use super::instance::{InstanceId, StackId};

#[derive(Clone)]
pub enum Cleanup {
    /// Drops the frames of a failed unwinding from the instance's companion.
    DiscardFrames(InstanceId),
    ReleaseSegment(Segment),
    /// Ends the last activation of a coroutine on one C stack.
    LeaveStack {
        record: StackRecord,
        is_finished: bool,
    },
    ReleaseRecord(StackRecord),
    /// Writes back the state that a C stack had before an interrupted operation.
    RestoreStack(StackId, Vec<u8>),
}
