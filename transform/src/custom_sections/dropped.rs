//! The error for a custom section that cannot be carried over.

use std::borrow::Cow;

/// Why a section was dropped, worded to follow a colon.
pub(super) struct Dropped(pub Cow<'static, str>);

impl From<&'static str> for Dropped {
    fn from(reason: &'static str) -> Self {
        Self(reason.into())
    }
}

impl From<wasmparser::Error> for Dropped {
    fn from(error: wasmparser::Error) -> Self {
        Self(format!("it is malformed ({})", error.message()).into())
    }
}
