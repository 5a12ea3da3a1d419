//! The Rust types of a suspending host function's parameters and results.

use wasmtime::{
    AnyRef, AsContextMut, ExnRef, ExternRef, Linker, OwnedRooted, Result, RootScope, Rooted, V128,
    Val, WasmRet, WasmTy,
};

use crate::exec::resume_value::{store_exception, store_value};
use crate::state::values::ResumeValue;
use crate::store::{Context, Data, RawCaller};

/// Converts a host function's values, or the exception that it threw. Any other error is a trap,
/// and is returned.
pub(crate) fn create_resume_value<T>(
    store: &mut Context<'_, T>,
    outcome: Result<impl Values>,
) -> Result<ResumeValue> {
    let values = match outcome {
        Ok(values) => values,
        Err(error) => return store_exception(store, error),
    };
    if let Some(value) = values.get_immediate() {
        return Ok(value);
    }
    store.data_mut().runtime.stored_values.clear();
    values.store_values(&mut RootScope::new(store).as_context_mut())?;
    Ok(ResumeValue::Stored)
}

/// What a call can be resumed with: any [`Results`], or [`Val`]s in a slice or a `Vec`.
pub trait Values {
    /// Returns the values if they can be passed without being stored.
    #[doc(hidden)]
    fn get_immediate(&self) -> Option<ResumeValue> {
        None
    }

    /// Appends the values to the stored resume value.
    #[doc(hidden)]
    fn store_values<T>(self, store: &mut Context<'_, T>) -> Result<()>;
}

/// The results of a typed host function: a value or a tuple of up to eight.
///
/// A value is a number, a [`V128`], or an `Option` of a function or of a rooted `ExternRef`,
/// `AnyRef` or `ExnRef`. Untyped host functions can return anything.
pub trait Results: Values + WasmRet + Sized + 'static {
    /// Returns the value for an instance that is unwinding.
    #[doc(hidden)]
    fn create_dummy() -> Self;
}

/// The parameters of a typed host function: a tuple of up to 17 values.
pub trait Params: Sized + 'static {
    /// Calls [`wasmtime::Linker::func_wrap`], which takes the parameters one by one.
    #[doc(hidden)]
    fn define_func<T, R: WasmRet>(
        linker: &mut Linker<Data<T>>,
        module: &str,
        name: &str,
        body: impl Fn(RawCaller<'_, T>, Self) -> R + Send + Sync + 'static,
    ) -> Result<()>;
}

impl Values for Val {
    fn get_immediate(&self) -> Option<ResumeValue> {
        self.i32().map(ResumeValue::I32)
    }

    fn store_values<T>(self, store: &mut Context<'_, T>) -> Result<()> {
        store_value(store, self)
    }
}

impl Values for &[Val] {
    fn get_immediate(&self) -> Option<ResumeValue> {
        match self {
            [] => Some(ResumeValue::Empty),
            [value] => value.get_immediate(),
            _ => None,
        }
    }

    fn store_values<T>(self, store: &mut Context<'_, T>) -> Result<()> {
        self.to_vec().store_values(store)
    }
}

impl Values for Vec<Val> {
    fn get_immediate(&self) -> Option<ResumeValue> {
        self.as_slice().get_immediate()
    }

    fn store_values<T>(mut self, store: &mut Context<'_, T>) -> Result<()> {
        // Rooting one reference invalidates the unrooted ones.
        Val::ensure_all_rooted(&mut *store, &mut self)?;
        self.into_iter().try_for_each(|value| store_value(store, value))
    }
}

macro_rules! single_results {
    ($($ty:ty = $dummy:expr, |$value:ident, $store:pat_param| $to_val:expr
        $(, $immediate:expr)?;)*) => {$(
        impl Values for $ty {
            $(fn get_immediate(&self) -> Option<ResumeValue> {
                let $value = *self;
                Some($immediate)
            })?

            fn store_values<T>(self, store: &mut Context<'_, T>) -> Result<()> {
                let ($value, $store) = (self, store.as_context_mut());
                Val::from($to_val).store_values(store)
            }
        }

        impl Results for $ty {
            fn create_dummy() -> Self {
                $dummy
            }
        }
    )*};
}

single_results! {
    i32 = 0, |value, _| value, ResumeValue::I32(value);
    u32 = 0, |value, _| value.cast_signed(), ResumeValue::I32(value.cast_signed());
    i64 = 0, |value, _| value;
    u64 = 0, |value, _| value.cast_signed();
    f32 = 0.0, |value, _| value;
    f64 = 0.0, |value, _| value;
    V128 = V128::from(0), |value, _| value;
    Option<wasmtime::Func> = None, |value, _| value;
    Option<Rooted<ExternRef>> = None, |value, _| value;
    Option<Rooted<AnyRef>> = None, |value, _| value;
    Option<Rooted<ExnRef>> = None, |value, _| value;
    Option<OwnedRooted<ExternRef>> = None, |value, store| value.map(|root| root.to_rooted(store));
    Option<OwnedRooted<AnyRef>> = None, |value, store| value.map(|root| root.to_rooted(store));
    Option<OwnedRooted<ExnRef>> = None, |value, store| value.map(|root| root.to_rooted(store));
}

macro_rules! tuple_results {
    ($($ty:ident $value:ident)*) => {
        impl<$($ty: Results + WasmTy),*> Values for ($($ty,)*) {
            fn get_immediate(&self) -> Option<ResumeValue> {
                let ($($value,)*) = self;
                let values: &[Option<ResumeValue>] = &[$($value.get_immediate()),*];
                match *values {
                    [] => Some(ResumeValue::Empty),
                    [only] => only,
                    _ => None,
                }
            }

            fn store_values<T>(self, _store: &mut Context<'_, T>) -> Result<()> {
                let ($($value,)*) = self;
                $($value.store_values(_store)?;)*
                Ok(())
            }
        }

        impl<$($ty: Results + WasmTy),*> Results for ($($ty,)*) {
            #[allow(clippy::unused_unit, reason = "the empty tuple")]
            fn create_dummy() -> Self {
                ($($ty::create_dummy(),)*)
            }
        }
    };
}

macro_rules! tuple_params {
    ($($ty:ident $value:ident)*) => {
        impl<$($ty: WasmTy + 'static),*> Params for ($($ty,)*) {
            fn define_func<T, R: WasmRet>(
                linker: &mut Linker<Data<T>>,
                module: &str,
                name: &str,
                body: impl Fn(RawCaller<'_, T>, Self) -> R + Send + Sync + 'static,
            ) -> Result<()> {
                let func = move |caller: RawCaller<'_, T>, $($value: $ty),*| {
                    body(caller, ($($value,)*))
                };
                linker.func_wrap(module, name, func).map(drop)
            }
        }
    };
}

/// Applies a macro to a list and to each of its tails.
macro_rules! for_tails {
    ($apply:ident) => {
        $apply!();
    };
    ($apply:ident $ty:ident $value:ident $($rest:ident)*) => {
        $apply!($ty $value $($rest)*);
        for_tails!($apply $($rest)*);
    };
}

for_tails!(tuple_results A a B b C c D d E e F f G g H h);
for_tails!(tuple_params A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p Q q);
