//! The `~s` imports that the shim implements.

use std::sync::{Arc, OnceLock};

use wasmtime::{
    AsContextMut, Extern, ExternRef, ExternType, Func, FuncType, Global, Result, Tag, Val, ValType,
    WasmTy,
};

use crate::error::{Error, create_interface_error};
use crate::exec::exceptions::{take_exception, throw_exception};
use crate::exec::functions::classify_callee;
use crate::exec::resume_value::take_stored_values;
use crate::exec::unwind::switch_instance;
use crate::state::instance::InstanceId;
use crate::state::values::OwnedVal;
use crate::store::{Context, RawCaller};

/// The id of the importing instance, set once it is linked.
pub type ImporterId = Arc<OnceLock<InstanceId>>;

/// Creates the import `~s` `name` of type `ty`.
pub fn create_service<T>(
    store: &mut Context<'_, T>,
    name: &str,
    ty: ExternType,
    importer: &ImporterId,
) -> Result<Extern> {
    let importer = importer.clone();
    let func = match (name, ty) {
        ("host_tag", ExternType::Tag(ty)) => return Ok(Tag::new(store, &ty)?.into()),
        // Only legacy handlers use it, which wasmtime does not run, so it stays null.
        ("exception", ExternType::Global(ty)) => {
            return Ok(Global::new(store, ty, Val::null_extern_ref())?.into());
        }
        ("throw_exception", ExternType::Func(ty)) => Func::new(store, ty, |_, _, _| {
            Err(create_interface_error("`throw_exception` was called while `exception` is null"))
        }),
        ("resume_value", ExternType::Func(ty)) => create_resume_value(store, ty),
        ("save_ref", ExternType::Func(ty)) if has_arity(&ty, 1, 1) => {
            Func::new(store, ty, |mut caller, params, results| {
                let value = OwnedVal::new(&mut caller, params[0])?;
                results[0] = Val::I32(save_ref(&mut caller, value)?);
                Ok(())
            })
        }
        ("restore_ref", ExternType::Func(ty)) if has_arity(&ty, 1, 1) => {
            Func::new(store, ty, |mut caller, params, results| {
                let handle = params[0].i32().unwrap_or(-1);
                results[0] = restore_ref(&mut caller, handle)?.to_val(caller);
                Ok(())
            })
        }
        ("save_thrown", _) => Func::wrap(store, save_thrown::<T>),
        ("throw_saved", _) => Func::wrap(store, throw_saved::<T>),
        ("classify_callee", _) => {
            Func::wrap(store, move |mut caller: RawCaller<'_, T>, callee: Option<Func>| {
                classify_callee(&mut caller.as_context_mut(), importer.get().copied(), callee)
            })
        }
        ("switch_instance", _) => Func::wrap(store, move |mut caller: RawCaller<'_, T>| {
            switch_instance(&mut caller.as_context_mut(), importer.get().copied())
        }),
        ("fail", _) => Func::wrap(store, |reason: i32, value: u32| -> Result<()> {
            Err(match reason {
                0 => Error::LeftOut(value).into(),
                1 => Error::CStackOverflow(value.into()).into(),
                _ => create_interface_error(format_args!("`fail` has no reason {reason}")),
            })
        }),
        ("extern", _) => Func::wrap(store, |caller: RawCaller<'_, T>| ExternRef::new(caller, ())),
        _ => return Err(create_interface_error(format_args!("unknown import `~s.{name}`"))),
    };
    Ok(func.into())
}

fn has_arity(ty: &FuncType, param_count: usize, result_count: usize) -> bool {
    ty.params().len() == param_count && ty.results().len() == result_count
}

/// A single number gets a typed function, which wasmtime calls several times faster.
fn create_resume_value<T>(store: &mut Context<'_, T>, ty: FuncType) -> Func {
    fn create_typed<T, R: WasmTy + 'static>(
        store: &mut Context<'_, T>,
        convert: fn(&Val) -> Option<R>,
    ) -> Func {
        Func::wrap(store, move |mut caller: RawCaller<'_, T>| {
            let mut results = [Val::null_any_ref()];
            take_stored_values(&mut caller.as_context_mut(), &mut results)?;
            convert(&results[0])
                .ok_or_else(|| create_interface_error("`resume_value` has the wrong type"))
        })
    }
    match ty.result(0).filter(|_| has_arity(&ty, 0, 1)) {
        Some(ValType::I64) => create_typed(store, Val::i64),
        Some(ValType::F32) => create_typed(store, Val::f32),
        Some(ValType::F64) => create_typed(store, Val::f64),
        _ => Func::new(store, ty, |mut caller, _, results| {
            take_stored_values(&mut caller.as_context_mut(), results)
        }),
    }
}

fn save_ref<T>(caller: &mut RawCaller<'_, T>, value: OwnedVal) -> Result<i32> {
    let coroutine = caller.data_mut().runtime.running.as_mut();
    let coroutine = coroutine.ok_or_else(|| create_interface_error("no coroutine is running"))?;
    Ok(coroutine.references.get_or_insert_default().insert(value).try_into()?)
}

fn restore_ref<T>(caller: &mut RawCaller<'_, T>, handle: i32) -> Result<OwnedVal> {
    let coroutine = caller.data_mut().runtime.running.as_mut();
    coroutine
        .and_then(|coroutine| coroutine.references.as_mut()?.try_remove(handle as usize))
        .ok_or_else(|| create_interface_error(format_args!("no reference has handle {handle}")))
}

fn save_thrown<T>(mut caller: RawCaller<'_, T>) -> Result<i32> {
    let throw = caller.get_export("~s.throw").and_then(Extern::into_func);
    let error = throw.and_then(|throw| throw.call(&mut caller, &[], &mut []).err());
    let error = error.ok_or_else(|| create_interface_error("`~s.throw` did not throw"))?;
    let exception = take_exception(&mut caller, &error).ok_or(error)?;
    save_ref(&mut caller, OwnedVal::Exn(exception))
}

fn throw_saved<T>(mut caller: RawCaller<'_, T>, handle: i32) -> Result<()> {
    Err(match restore_ref(&mut caller, handle)? {
        OwnedVal::Exn(exception) => throw_exception(caller, &exception),
        _ => create_interface_error(format_args!("handle {handle} is not an exception's")),
    })
}
