//! The names and values that hosts depend on, and the properties in which the two ABIs differ.

use wasmparser::FuncType;
use wasmparser::ValType::{self, I32};

use crate::error::{Error, ErrorKind, Result};

pub(crate) const VERSION: u32 = 2;
/// The module name of the import that marks a module, without and with the version.
pub(crate) const MARKER_PREFIX: &str = "wasm-suspend/";
pub(crate) const MARKER: &str = "wasm-suspend/2";
pub(crate) const IMPORT_MODULE: &str = "~s";
pub(crate) const EXPORT_PREFIX: &str = "~s.";

/// Values of the `barrier` global.
pub(crate) mod barrier {
    pub(crate) const IDLE: i32 = 1;
    pub(crate) const HOST: i32 = 3;
    pub(crate) const UNINSTRUMENTED: i32 = 4;
}

/// The `reason`s of the `fail` import.
pub(crate) const FAIL_EXCLUDED: i32 = 0;
pub(crate) const FAIL_STACK_OVERFLOW: i32 = 1;

/// The `mode` of `enter_stack` for a coroutine that starts while other wasm is on the stack.
pub(crate) const START_NESTED: i32 = 2;

pub(crate) const INTRINSIC_EXPORT_PREFIX: &str = "asyncify_";

/// The state is 0 while running. Both ABIs use these for unwinding and for resuming.
pub(crate) const UNWINDING: i32 = 1;
pub(crate) const RESUMING: i32 = 2;

/// How many low bits of a frame header hold the suspend index.
pub(crate) const SUSPEND_INDEX_BITS: u32 = 10;

/// What the analysis and the code generators need to know about an ABI. Each backend has one value.
#[derive(Clone, Copy)]
pub(crate) struct Conventions {
    /// A shim drives the module. It maintains the barrier, stores references, passes results
    /// between frames, allocates C stacks, and checks the callees of guarded calls.
    pub has_shim: bool,
    /// Imports from the module `asyncify` are intrinsics.
    pub has_intrinsics: bool,
    /// Resumption calls the outermost function again and rebuilds the whole native stack, instead
    /// of running one frame at a time from the innermost.
    pub rewinds_from_outermost: bool,
    /// A frame is saved even where the callee cannot return, because hosts scan saved frames.
    pub saves_every_frame: bool,
    /// A pattern that matches nothing is an error, not a warning.
    pub strict_patterns: bool,
}

/// The functions with which the host, or the module itself, starts and stops unwinding and
/// rewinding.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Intrinsic {
    StartUnwind,
    StopUnwind,
    StartRewind,
    StopRewind,
    GetState,
}

impl Intrinsic {
    pub const ALL: [Self; 5] =
        [Self::StartUnwind, Self::StopUnwind, Self::StartRewind, Self::StopRewind, Self::GetState];

    pub fn name(self) -> &'static str {
        ["start_unwind", "stop_unwind", "start_rewind", "stop_rewind", "get_state"][self as usize]
    }

    pub fn ty(self, pointer: ValType) -> FuncType {
        let starts = matches!(self, Self::StartUnwind | Self::StartRewind);
        FuncType::new(starts.then_some(pointer), (self == Self::GetState).then_some(I32))
    }

    /// What an import from the module `asyncify` stands for.
    pub fn from_import_name(name: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|intrinsic| intrinsic.name() == name).ok_or_else(|| {
            Error::new(ErrorKind::Invalid, format!("`asyncify.{name}` is not an intrinsic"))
                .with_help(format!("there are: {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}

/// The two sizes in which values are saved.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Word {
    I32,
    I64,
}

impl Word {
    pub fn ty(self) -> ValType {
        match self {
            Self::I32 => ValType::I32,
            Self::I64 => ValType::I64,
        }
    }

    pub fn bytes(self) -> u32 {
        match self {
            Self::I32 => 4,
            Self::I64 => 8,
        }
    }

    /// How many one helper takes.
    pub fn max_per_helper(self) -> u8 {
        match self {
            Self::I32 => 8,
            Self::I64 => 4,
        }
    }
}
