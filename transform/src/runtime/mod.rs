//! The support code that is added to a module. The rewriter refers to it by symbol, and the
//! linker asks the [`Backend`](backend::Backend) to define the helpers that are used.

pub(crate) mod asyncify;
pub(crate) mod backend;
pub(crate) mod context;
pub(crate) mod definition;
pub(crate) mod dispatcher;
pub(crate) mod frame_writer;
pub(crate) mod frames;
mod indirect_call;
pub(crate) mod shared;
pub(crate) mod suspender;
