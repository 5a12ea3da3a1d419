//! Values that the shim holds outside any rooting scope.

use wasmtime::{AnyRef, AsContextMut, ExnRef, ExternRef, OwnedRooted, Result, Val};

/// A value that keeps its referent alive until it is dropped.
#[derive(Clone)]
pub enum OwnedVal {
    Plain(Val),
    Extern(OwnedRooted<ExternRef>),
    Any(OwnedRooted<AnyRef>),
    Exn(OwnedRooted<ExnRef>),
}

impl OwnedVal {
    pub fn new(store: impl AsContextMut, value: Val) -> Result<Self> {
        Ok(match value {
            Val::ExternRef(Some(reference)) => Self::Extern(reference.to_owned_rooted(store)?),
            Val::AnyRef(Some(reference)) => Self::Any(reference.to_owned_rooted(store)?),
            Val::ExnRef(Some(reference)) => Self::Exn(reference.to_owned_rooted(store)?),
            plain => Self::Plain(plain),
        })
    }

    pub fn to_val(&self, store: impl AsContextMut) -> Val {
        match self {
            Self::Plain(value) => *value,
            Self::Extern(reference) => reference.to_rooted(store).into(),
            Self::Any(reference) => reference.to_rooted(store).into(),
            Self::Exn(reference) => reference.to_rooted(store).into(),
        }
    }
}

/// What a coroutine is resumed with.
#[derive(Clone, Copy)]
pub enum ResumeValue {
    /// This and `I32` are passed as an argument of `resume`, which saves a call of `resume_value`.
    Empty,
    I32(i32),
    /// It is in [`StoredValues`].
    Stored,
}

/// What the `resume_value` import will return or throw.
#[derive(Default)]
pub struct StoredValues {
    pub values: Vec<OwnedVal>,
    pub exception: Option<OwnedRooted<ExnRef>>,
}

impl StoredValues {
    pub fn is_empty(&self) -> bool {
        self.values.is_empty() && self.exception.is_none()
    }

    pub fn clear(&mut self) {
        self.values.clear();
        self.exception = None;
    }
}
