//! Chooses the ABI. Nothing else matches on it: other code reads [`Conventions`].

use wasmparser::{MemoryType, ValType};

use crate::abi::{Conventions, Intrinsic};
use crate::analysis::plan::Plan;
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::Module;
use crate::object::code::Code;
use crate::object::symbol::{Global, Helper};
use crate::options::{Abi, Options};
use crate::runtime::asyncify::buffer::Buffer;
use crate::runtime::asyncify::frames::BufferFrames;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Export, Numbering};
use crate::runtime::dispatcher::ResumeEntry;
use crate::runtime::frame_writer::FrameWriter;
use crate::runtime::{asyncify, dispatcher, shared, suspender};
use crate::util::index::FuncIndex;

#[derive(Clone, Copy)]
pub(crate) enum Backend {
    Suspender,
    Asyncify(Buffer),
}

impl Backend {
    pub fn new(module: &Module, options: &Options) -> Result<Self> {
        Ok(match options.abi {
            Abi::Suspender => Self::Suspender,
            Abi::Asyncify if options.multi_memory || options.c_stack != Default::default() => {
                let message = "`--multi-memory` and the `--stack-*` flags need the default ABI";
                return Err(Error::new(ErrorKind::Options, message));
            }
            Abi::Asyncify => Self::Asyncify(Buffer::choose(module, &options.asyncify)?),
        })
    }

    pub fn conventions(self) -> Conventions {
        match self {
            Self::Suspender => suspender::CONVENTIONS,
            Self::Asyncify(_) => asyncify::CONVENTIONS,
        }
    }

    /// `tracks_offsets` says whether the offset map must record every instruction.
    pub fn create_context<'a>(
        self,
        plan: &'a Plan<'a>,
        tracks_offsets: bool,
    ) -> Result<Context<'a>> {
        let fixed_globals = match self {
            Self::Suspender => suspender::list_fixed_globals(plan),
            Self::Asyncify(buffer) => {
                asyncify::check_intrinsics(plan, buffer)?;
                asyncify::list_fixed_globals(buffer, &plan.options.asyncify)
            }
        };
        Ok(Context::new(plan, fixed_globals, tracks_offsets))
    }

    /// Starts the body of an instrumented function that has `locals` after its parameters.
    pub fn start_body(
        self,
        cx: &Context,
        function: FuncIndex,
        locals: impl ExactSizeIterator<Item = ValType>,
    ) -> (Code, FrameWriter) {
        match self {
            Self::Suspender => (Code::new(locals), FrameWriter::HelperCalls),
            Self::Asyncify(buffer) => {
                let (code, frames) = BufferFrames::start_body(cx, buffer, function, locals);
                (code, FrameWriter::Buffer(frames))
            }
        }
    }

    /// Emits the code of an intrinsic in place of a call.
    pub fn emit_intrinsic<'a>(
        self,
        cx: &Context,
        intrinsic: Intrinsic,
        code: &'a mut Code,
    ) -> &'a mut Code {
        match self {
            Self::Suspender => unreachable!("this ABI has no intrinsics"),
            Self::Asyncify(buffer) => asyncify::emit_intrinsic(cx, buffer, intrinsic, code),
        }
    }

    /// Only [`Helper::Dispatcher`] and its callees read `resume_entries`.
    pub fn define_helper(
        self,
        cx: &Context,
        helper: Helper,
        resume_entries: &[ResumeEntry],
    ) -> Definition {
        if let Helper::Group(first, end) = helper {
            return dispatcher::define_group(cx, resume_entries, first, end);
        }
        let writer = match self {
            Self::Suspender => FrameWriter::HelperCalls,
            Self::Asyncify(buffer) => FrameWriter::Buffer(BufferFrames::with_helpers(buffer)),
        };
        shared::define_helper(cx, writer, helper).unwrap_or_else(|| match self {
            Self::Suspender => suspender::define_helper(cx, helper, resume_entries),
            Self::Asyncify(buffer) => asyncify::define_helper(cx, buffer, helper, resume_entries),
        })
    }

    pub fn list_exports(self, cx: &Context) -> Vec<(String, Export)> {
        match self {
            Self::Suspender => suspender::exports::list_exports(cx),
            Self::Asyncify(buffer) => asyncify::list_exports(cx, buffer),
        }
    }

    /// The features that the generated code uses, as `target_features` spells them.
    pub fn list_features(self, cx: &Context, adds_tables: bool) -> Vec<&'static str> {
        let mut features = match self {
            Self::Suspender => {
                vec!["multivalue", "mutable-globals", "reference-types", "bulk-memory"]
            }
            Self::Asyncify(_) => asyncify::list_features(cx, adds_tables),
        };
        if self.added_memory(cx.plan.options).is_some() && !cx.module.memories.is_empty() {
            features.push("multimemory");
        }
        features
    }

    /// The export that the module needs once its code uses `global`.
    pub fn get_export_for(self, global: Global) -> Option<(String, Export)> {
        match self {
            Self::Suspender => suspender::exports::get_export_for(global),
            Self::Asyncify(_) => None,
        }
    }

    pub fn added_memory(self, options: &Options) -> Option<MemoryType> {
        match self {
            Self::Suspender => options.multi_memory.then_some(suspender::FRAME_MEMORY),
            Self::Asyncify(buffer) => buffer.added,
        }
    }

    pub fn build_custom_sections(
        self,
        cx: &Context,
        numbering: &Numbering,
    ) -> Vec<(&'static str, Vec<u8>)> {
        match self {
            Self::Suspender => suspender::build_custom_sections(cx, numbering),
            Self::Asyncify(_) => Vec::new(),
        }
    }
}
