//! How one function moves its locals to and from its frame.

use crate::object::code::Code;
use crate::runtime::asyncify::frames::BufferFrames;
use crate::runtime::context::Context;
use crate::runtime::frames::{self, TypedLocal};

#[derive(Clone, Copy)]
pub(crate) enum FrameWriter {
    /// To the frame memory of the default ABI.
    HelperCalls,
    /// To the guest's buffer, under Binaryen's ABI.
    Buffer(BufferFrames),
}

impl FrameWriter {
    /// See [`frames::save`].
    pub fn save(self, cx: &Context, code: &mut Code, values: &[TypedLocal], closes: bool) {
        match self {
            Self::HelperCalls => frames::save(cx, code, values, closes),
            Self::Buffer(frames) => frames.save(cx, code, values, closes),
        }
    }

    /// See [`frames::restore`].
    pub fn restore(self, cx: &Context, code: &mut Code, values: &[TypedLocal], starts_frame: bool) {
        match self {
            Self::HelperCalls => frames::restore(cx, code, values, starts_frame),
            Self::Buffer(frames) => frames.restore(cx, code, values),
        }
    }

    /// Whether the function has its loads and stores inline, and so rewinds by direct calls.
    pub fn is_inline(self) -> bool {
        self.as_buffer().is_some_and(|frames| frames.scratch.is_some())
    }

    pub fn as_buffer(self) -> Option<BufferFrames> {
        match self {
            Self::HelperCalls => None,
            Self::Buffer(frames) => Some(frames),
        }
    }
}
