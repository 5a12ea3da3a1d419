//! The arguments and expected results of a `.wast` script.

use wasmtime::{AnyRef, AsContextMut, ExternRef, Result, Rooted, Val};
use wast::core::{
    AbstractHeapType, HeapType, NanPattern, V128Const, V128Pattern, WastArgCore, WastRetCore,
};
use wast::token::{F32, F64};

pub fn argument(mut store: impl AsContextMut, arg: &WastArgCore) -> Result<Val> {
    use AbstractHeapType::{Exn, Extern, Func, NoExn, NoExtern, NoFunc};
    Ok(match arg {
        WastArgCore::I32(value) => Val::I32(*value),
        WastArgCore::I64(value) => Val::I64(*value),
        WastArgCore::F32(value) => Val::F32(value.bits),
        WastArgCore::F64(value) => Val::F64(value.bits),
        WastArgCore::V128(value) => Val::V128(u128::from_le_bytes(value.to_le_bytes()).into()),
        WastArgCore::RefNull(HeapType::Abstract { ty, .. }) => match ty {
            Func | NoFunc => Val::FuncRef(None),
            Extern | NoExtern => Val::ExternRef(None),
            Exn | NoExn => Val::ExnRef(None),
            _ => Val::AnyRef(None),
        },
        WastArgCore::RefNull(other) => wasmtime::bail!("cannot make a null {other:?}"),
        WastArgCore::RefExtern(number) => ExternRef::new(store, *number)?.into(),
        WastArgCore::RefHost(number) => {
            let reference = ExternRef::new(&mut store, *number)?;
            AnyRef::convert_extern(store, reference)?.into()
        }
    })
}

/// `quiet` has the exponent and the top bit of the fraction set, and `sign` is the bit above.
fn float_matches<T>(pattern: &NanPattern<T>, bits: u64, of: fn(&T) -> u64, quiet: u64) -> bool {
    let below_sign = u64::MAX >> quiet.leading_zeros();
    match pattern {
        NanPattern::Value(value) => bits == of(value),
        NanPattern::CanonicalNan => bits & below_sign == quiet,
        NanPattern::ArithmeticNan => bits & quiet == quiet,
    }
}

fn f32_matches(pattern: &NanPattern<F32>, bits: u32) -> bool {
    float_matches(pattern, bits.into(), |value| value.bits.into(), 0x7fc0_0000)
}

fn f64_matches(pattern: &NanPattern<F64>, bits: u64) -> bool {
    float_matches(pattern, bits, |value| value.bits, 0x7ff8 << 48)
}

fn vector_matches(pattern: &V128Pattern, bits: u128) -> bool {
    let exact = match pattern {
        V128Pattern::I8x16(lanes) => V128Const::I8x16(*lanes),
        V128Pattern::I16x8(lanes) => V128Const::I16x8(*lanes),
        V128Pattern::I32x4(lanes) => V128Const::I32x4(*lanes),
        V128Pattern::I64x2(lanes) => V128Const::I64x2(*lanes),
        V128Pattern::F32x4(lanes) => {
            return (0..4).all(|lane| f32_matches(&lanes[lane], (bits >> (32 * lane)) as u32));
        }
        V128Pattern::F64x2(lanes) => {
            return (0..2).all(|lane| f64_matches(&lanes[lane], (bits >> (64 * lane)) as u64));
        }
    };
    exact.to_le_bytes() == bits.to_le_bytes()
}

fn holds(store: &impl AsContextMut, reference: Rooted<ExternRef>, number: u32) -> Result<bool> {
    Ok(reference.data(store.as_context())?.and_then(|data| data.downcast_ref()) == Some(&number))
}

pub fn matches(store: &mut impl AsContextMut, expected: &WastRetCore, actual: Val) -> Result<bool> {
    use WastRetCore as Expected;
    Ok(match (expected, actual) {
        (Expected::I32(value), Val::I32(actual)) => *value == actual,
        (Expected::I64(value), Val::I64(actual)) => *value == actual,
        (Expected::F32(pattern), Val::F32(bits)) => f32_matches(pattern, bits),
        (Expected::F64(pattern), Val::F64(bits)) => f64_matches(pattern, bits),
        (Expected::V128(pattern), Val::V128(bits)) => vector_matches(pattern, bits.as_u128()),
        (Expected::Either(options), _) => {
            let verdicts = options.iter().map(|option| matches(store, option, actual));
            verdicts.collect::<Result<Vec<_>>>()?.contains(&true)
        }
        (Expected::RefNull(_), _) => actual.ref_().is_some_and(|reference| reference.is_null()),
        (Expected::RefFunc(_), Val::FuncRef(Some(_)))
        | (Expected::RefExtern(None), Val::ExternRef(Some(_)))
        | (Expected::RefAny, Val::AnyRef(Some(_))) => true,
        (Expected::RefExtern(Some(number)), Val::ExternRef(Some(it))) => {
            holds(store, it.validate_rooted()?, *number)?
        }
        (Expected::RefHost(number), Val::AnyRef(Some(it))) => {
            let reference = ExternRef::convert_any(&mut *store, it.validate_rooted()?)?;
            holds(store, reference, *number)?
        }
        (Expected::RefEq, Val::AnyRef(Some(it))) => it.validate_rooted()?.is_eqref(&*store)?,
        (Expected::RefArray, Val::AnyRef(Some(it))) => it.validate_rooted()?.is_array(&*store)?,
        (Expected::RefStruct, Val::AnyRef(Some(it))) => it.validate_rooted()?.is_struct(&*store)?,
        (Expected::RefI31, Val::AnyRef(Some(it))) => it.validate_rooted()?.is_i31(&*store)?,
        _ => false,
    })
}
