//! Runs modules transformed by `wasm-suspend` on synchronous wasmtime. A call that waits holds a
//! few bytes of saved frames, and no fiber or native stack.
//!
//! Wrap the store's data in [`Data`], define the imports in a [`Linker`], and run an export as a
//! future with [`TypedFunc::call_async`] or step by step with [`TypedFunc::start`].

#![forbid(unsafe_code)]
#![warn(missing_docs)]

// Each module imports only those above it.

mod abi;

mod suspender;

mod error;

mod state;

mod store;

mod exec;

mod link;

mod api;

#[cfg(feature = "wasi")]
pub mod wasi;

pub use api::call::{Call, Step};
pub use api::caller::Caller;
pub use api::frame_bytes;
pub use api::func::{Callable, Func, TypedFunc};
pub use api::future::StoreRef;
pub use api::host_func::HostFunc;
pub use api::instance::Instance;
pub use api::linker::{InstancePre, Linker};
pub use api::reply::{Reply, Then, then};
pub use api::values::{Params, Results, Values};
pub use error::{Error, Exception};
pub use store::{Data, SharedStore};
pub use suspender::{State, Suspender};
pub use wasmtime;
#[cfg(feature = "wasi")]
pub use wasmtime_wasi;

#[cfg(all(doctest, feature = "wasi"))]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
