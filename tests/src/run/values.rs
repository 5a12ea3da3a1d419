//! Makes values for a module, and describes the module's values as text that two runs can compare.

use fastrand::Rng;
use wasm_suspend_wasmtime::Data;
use wasmtime::{
    AnyRef, AsContextMut, ExnRef, Extern, ExternRef, Func, Global, GlobalType, HeapType, I31,
    Mutability, Result, Rooted, StoreContextMut, Tag, Val, ValType,
};

/// Exports by name, in order.
pub type Exports = Vec<(String, Extern)>;

/// The functions among `exports`.
pub fn list_functions(exports: &Exports) -> Vec<(String, Func)> {
    exports
        .iter()
        .filter_map(|(name, export)| Some((name.clone(), export.clone().into_func()?)))
        .collect()
}

/// How far into objects a description goes, and how many elements of an array it shows.
const DEPTH: usize = 3;
const ELEMENTS: usize = 8;

/// A random value, or none if the host cannot make one of that type.
pub fn make<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    ty: &ValType,
    rng: &mut Rng,
) -> Option<Val> {
    let bits = if rng.bool() { rng.u128(..) } else { rng.u128(..4) };
    let reference = match ty {
        ValType::I32 => return Some(Val::I32(bits as i32)),
        ValType::I64 => return Some(Val::I64(bits as i64)),
        ValType::F32 => return Some(Val::F32(bits as u32)),
        ValType::F64 => return Some(Val::F64(bits as u64)),
        ValType::V128 => return Some(Val::V128(bits.into())),
        ValType::Ref(reference) => reference,
    };
    match reference.heap_type() {
        _ if reference.is_nullable() && bits == 0 => ty.default_value(),
        HeapType::Extern => ExternRef::new(store, bits as u32).ok().map(Val::from),
        HeapType::Any | HeapType::Eq | HeapType::I31 => {
            Some(AnyRef::from_i31(store, I31::wrapping_u32(bits as u32)).into())
        }
        HeapType::Func => {
            let function = rng
                .choice(list_functions(T::as_ref(store.data())))
                .map(|(_, function)| function.into());
            function.or_else(|| ty.default_value())
        }
        _ => ty.default_value(),
    }
}

/// Random values for all of `types`, if the host can make them.
pub fn make_all<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    types: impl Iterator<Item = ValType>,
    rng: &mut Rng,
) -> Option<Vec<Val>> {
    types.map(|ty| make(store, &ty, rng)).collect()
}

/// Describes values bit for bit. Functions and tags go by their export names.
pub fn describe<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    values: &[Val],
) -> Result<String> {
    describe_all(store, values, DEPTH)
}

fn describe_all<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    values: &[Val],
    depth: usize,
) -> Result<String> {
    if depth == 0 {
        return Ok("..".into());
    }
    // Describing one value would invalidate the others' unrooted references.
    let mut values = values.to_vec();
    Val::ensure_all_rooted(&mut *store, &mut values)?;
    let words = values.iter().map(|value| describe_one(store, value, depth - 1));
    Ok(format!("({})", words.collect::<Result<Vec<_>>>()?.join(" ")))
}

fn describe_one<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    value: &Val,
    depth: usize,
) -> Result<String> {
    Ok(match *value {
        Val::FuncRef(Some(function)) => {
            let address = function.to_raw(&mut *store);
            let mut exports = list_functions(T::as_ref(store.data())).into_iter();
            let export = exports.find(|(_, export)| export.to_raw(&mut *store) == address);
            format!("func:{}", export.map(|(name, _)| name).unwrap_or_default())
        }
        Val::ExternRef(Some(reference)) => {
            let reference = reference.to_rooted(&mut *store)?;
            let number = reference.data(&*store)?.and_then(|data| data.downcast_ref::<u32>());
            format!("extern:{number:?}")
        }
        Val::AnyRef(Some(reference)) => {
            let reference = reference.to_rooted(&mut *store)?;
            describe_object(store, reference, depth)?
        }
        Val::ExnRef(Some(exception)) => {
            let exception = exception.to_rooted(&mut *store)?;
            describe_exception(store, exception, depth)?
        }
        _ => format!("{value:?}"),
    })
}

fn describe_object<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    object: Rooted<AnyRef>,
    depth: usize,
) -> Result<String> {
    let parts: Vec<Val> = if let Some(number) = object.as_i31(&*store)? {
        return Ok(format!("i31:{}", number.get_u32()));
    } else if let Some(object) = object.as_struct(&*store)? {
        object.to_rooted(&mut *store)?.fields(&mut *store)?.collect()
    } else if let Some(array) = object.as_array(&*store)? {
        array.to_rooted(&mut *store)?.elems(&mut *store)?.take(ELEMENTS).collect()
    } else {
        vec![ExternRef::convert_any(&mut *store, object)?.into()]
    };
    describe_all(store, &parts, depth)
}

fn describe_exception<T: AsRef<Exports> + 'static>(
    store: &mut StoreContextMut<Data<T>>,
    thrown: Rooted<ExnRef>,
    depth: usize,
) -> Result<String> {
    let tag = thrown.tag(&mut *store)?;
    let is_it = |export: &Extern| matches!(export, Extern::Tag(it) if Tag::eq(it, &tag, &*store));
    let name = T::as_ref(store.data()).iter().find(|(_, export)| is_it(export));
    let name = name.map(|(name, _)| name.clone()).unwrap_or_default();
    let payload: Vec<Val> = thrown.fields(&mut *store)?.collect();
    Ok(format!("exception:{name}{}", describe_all(store, &payload, depth)?))
}

/// A value that outlives the host function that received it.
#[derive(Clone, Copy)]
pub enum StoredValue {
    /// Not on the collected heap.
    Plain(Val),
    /// A global keeps it alive.
    Collected(Global),
}

impl StoredValue {
    /// Holds a value of type `ty`.
    pub fn new(store: impl AsContextMut, ty: ValType, value: Val) -> Result<Self> {
        match value {
            Val::ExternRef(Some(_)) | Val::AnyRef(Some(_)) | Val::ExnRef(Some(_)) => {
                Global::new(store, GlobalType::new(ty, Mutability::Const), value)
                    .map(Self::Collected)
            }
            _ => Ok(Self::Plain(value)),
        }
    }

    /// The value.
    pub fn get(self, mut store: impl AsContextMut) -> Val {
        match self {
            Self::Plain(value) => value,
            Self::Collected(global) => {
                let mut value = global.get(&mut store);
                value.ensure_rooted(store).expect("the heap has not changed since the read");
                value
            }
        }
    }
}
