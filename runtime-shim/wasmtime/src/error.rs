//! Why a module cannot be linked or a call cannot continue.

use std::fmt;

use wasmtime::{ExnRef, OwnedRooted};

use crate::abi::VERSION;
use crate::suspender::State;

/// A failure of the shim, found in a [`wasmtime::Error`] with `downcast_ref`. Inside a call it
/// acts as a trap: no handler sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The named feature requires a transformed module.
    NotTransformed(String),
    /// The module was transformed for this later version of the interface.
    Version(String),
    /// This import is a suspending host function, but not a suspending import of the module.
    NotChosen(String),
    /// A call would have suspended through this barrier.
    Barrier(String),
    /// A step-wise call reached a future that is pending.
    NeedsExecutor,
    /// A call that runs as a future reached a step-wise host function that suspends.
    NeedsSteps,
    /// A call was started on a [`Suspender`](crate::Suspender) in this state.
    SuspenderBusy(State),
    /// The host function and the running call do not have the same `Suspender`.
    WrongSuspender,
    /// The frame memory could not grow.
    OutOfFrameMemory,
    /// The C stack frames of a suspended call were overwritten by an overlapping call.
    CStackOverwritten,
    /// A call overflowed its separate C stack of this many bytes.
    CStackOverflow(u64),
    /// A call hook failed while a C stack with hundreds of suspended calls was being switched, so
    /// their frames are no longer protected.
    CStackInconsistent,
    /// A call into a version 1 module overlaps another, and no C stack could be allocated for it.
    NoCStack,
    /// A call into a version 1 module was resumed from inside a call that is using its C stack.
    CStackInUse,
    /// A call unwound into the input's function with this index, which a list excluded.
    LeftOut(u32),
    /// A call was resumed with values that do not match these result types of its host function.
    WrongValues(String),
    /// A call was resumed in a store other than its own.
    WrongStore,
    /// The store uses one of wasmtime's own async features, which need fibers.
    AsyncStore,
    /// Never returned: wasmtime does not let an epoch callback start or resume a call.
    Interrupted,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotTransformed(feature) => write!(
                f,
                "{feature} requires a transformed module\n  \
                 help: run `wasm-suspend IN.wasm -o OUT.wasm`"
            ),
            Self::Version(version) => write!(
                f,
                "module uses interface version {version}, but wasm-suspend-wasmtime {} supports \
                 versions 1 to {VERSION}\n  help: update the crate",
                env!("CARGO_PKG_VERSION")
            ),
            Self::NotChosen(import) => write!(
                f,
                "import `{import}` may suspend, but the module was not transformed for it\n  \
                 help: run wasm-suspend with `--import {import}`"
            ),
            Self::Barrier(barrier) => write!(f, "cannot suspend through {barrier}"),
            Self::NeedsExecutor => f.write_str(
                "a step-wise call cannot wait for a future\n  help: use `call_async`, not `start`",
            ),
            Self::NeedsSteps => f.write_str(
                "a step-wise host function cannot suspend a call that runs as a future\n  \
                 help: use `start`, not `call_async`",
            ),
            Self::SuspenderBusy(state) => {
                write!(f, "the Suspender is {state:?}, and serves one call at a time")
            }
            Self::WrongSuspender => f.write_str(
                "cannot suspend: the host function and the running call must have the same \
                 Suspender, or none",
            ),
            Self::OutOfFrameMemory => f.write_str(
                "cannot suspend: the frame memory cannot grow\n  \
                 help: raise the store's memory limit",
            ),
            Self::CStackOverwritten => f.write_str(
                "cannot resume: an overlapping call overwrote this call's frames on the shared C \
                 stack\n  help: transform with `--stack-size` and `--stack-allocator`, so that \
                 each call gets a separate stack",
            ),
            Self::CStackOverflow(size) => write!(
                f,
                "the call overflowed its separate C stack of {size} bytes\n  \
                 help: transform with a larger `--stack-size`"
            ),
            Self::CStackInconsistent => f.write_str(
                "cannot run the call: a call hook failed while its C stack was being switched\n  \
                 help: instantiate the module again",
            ),
            Self::NoCStack => f.write_str(
                "cannot suspend: another call is using the C stack, and the version 1 module \
                 cannot allocate a second\n  help: transform the original module again",
            ),
            Self::CStackInUse => f.write_str(
                "cannot resume a call into a version 1 module from inside a call that is using \
                 its C stack\n  help: transform the original module again",
            ),
            Self::LeftOut(function_index) => {
                write!(f, "cannot suspend through function {function_index}, which a list excluded")
            }
            Self::WrongValues(types) => {
                write!(f, "the values do not match the host function's result types ({types})")
            }
            Self::WrongStore => f.write_str("the call belongs to another store"),
            Self::AsyncStore => f.write_str(
                "the store has one of wasmtime's own async imports, limiters or yields, so it \
                 permits only calls on fibers\n  help: define async imports with this crate's \
                 `Linker::func_wrap_async` or `wasi::add_to_linker`",
            ),
            Self::Interrupted => f.write_str("a call was started in the middle of another"),
        }
    }
}

impl std::error::Error for Error {}

/// Adds [`Error::AsyncStore`] to wasmtime's refusal of a synchronous call, which has no type of
/// its own and advises `*_async` functions that would not help.
pub(crate) fn explain_async_store(error: wasmtime::Error) -> wasmtime::Error {
    let is_refusal = !error.is::<Error>() && error.root_cause().to_string().contains("`*_async`");
    if is_refusal { error.context(Error::AsyncStore) } else { error }
}

/// The error for a module that has the marker import and does not follow the interface.
pub(crate) fn create_interface_error(detail: impl fmt::Display) -> wasmtime::Error {
    wasmtime::format_err!(
        "the module does not follow the interface of wasm-suspend: {detail}\n  \
         help: if a tool changed it after the transformation, run that tool first"
    )
}

/// A wasm exception as an error that needs no store to hold it.
///
/// A host function's future fails with one to throw it at the import's call site. A call in a
/// [`SharedStore`](crate::SharedStore) fails with one, since another call could replace the
/// store's pending exception before you take it.
#[derive(Clone, Debug)]
pub struct Exception(pub OwnedRooted<ExnRef>);

impl fmt::Display for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("uncaught wasm exception")
    }
}

impl std::error::Error for Exception {}
