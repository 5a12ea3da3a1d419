//! The opcodes that the transformer inspects or writes, and the bounds of those that it treats as
//! a range.

pub(crate) const UNREACHABLE: u8 = 0x00;
pub(crate) const BLOCK: u8 = 0x02;
pub(crate) const LOOP: u8 = 0x03;
pub(crate) const IF: u8 = 0x04;
pub(crate) const ELSE: u8 = 0x05;
pub(crate) const TRY: u8 = 0x06;
pub(crate) const CATCH: u8 = 0x07;
pub(crate) const THROW: u8 = 0x08;
pub(crate) const RETHROW: u8 = 0x09;
pub(crate) const THROW_REF: u8 = 0x0a;
pub(crate) const END: u8 = 0x0b;
pub(crate) const BR: u8 = 0x0c;
pub(crate) const BR_IF: u8 = 0x0d;
pub(crate) const BR_TABLE: u8 = 0x0e;
pub(crate) const RETURN: u8 = 0x0f;
pub(crate) const CALL: u8 = 0x10;
pub(crate) const CALL_INDIRECT: u8 = 0x11;
pub(crate) const RETURN_CALL: u8 = 0x12;
pub(crate) const RETURN_CALL_INDIRECT: u8 = 0x13;
pub(crate) const CALL_REF: u8 = 0x14;
pub(crate) const RETURN_CALL_REF: u8 = 0x15;
pub(crate) const DELEGATE: u8 = 0x18;
pub(crate) const CATCH_ALL: u8 = 0x19;
pub(crate) const DROP: u8 = 0x1a;
pub(crate) const SELECT: u8 = 0x1b;
pub(crate) const TRY_TABLE: u8 = 0x1f;
pub(crate) const LOCAL_GET: u8 = 0x20;
pub(crate) const LOCAL_SET: u8 = 0x21;
pub(crate) const LOCAL_TEE: u8 = 0x22;
pub(crate) const GLOBAL_GET: u8 = 0x23;
pub(crate) const GLOBAL_SET: u8 = 0x24;
pub(crate) const TABLE_GET: u8 = 0x25;
pub(crate) const TABLE_SET: u8 = 0x26;
pub(crate) const I32_LOAD: u8 = 0x28;
pub(crate) const I64_LOAD32_U: u8 = 0x35;
pub(crate) const I32_STORE: u8 = 0x36;
pub(crate) const I64_STORE32: u8 = 0x3e;
pub(crate) const MEMORY_SIZE: u8 = 0x3f;
pub(crate) const MEMORY_GROW: u8 = 0x40;
pub(crate) const I32_CONST: u8 = 0x41;
pub(crate) const I64_CONST: u8 = 0x42;
pub(crate) const F64_CONST: u8 = 0x44;
pub(crate) const I32_EQZ: u8 = 0x45;
pub(crate) const I32_EQ: u8 = 0x46;
pub(crate) const I32_LT_S: u8 = 0x48;
pub(crate) const I32_GE_U: u8 = 0x4f;
pub(crate) const I64_EQZ: u8 = 0x50;
pub(crate) const I64_EQ: u8 = 0x51;
pub(crate) const I64_LT_S: u8 = 0x53;
pub(crate) const I64_GE_U: u8 = 0x5a;
pub(crate) const F64_GE: u8 = 0x66;
pub(crate) const I32_CLZ: u8 = 0x67;
pub(crate) const I32_POPCNT: u8 = 0x69;
pub(crate) const I32_ADD: u8 = 0x6a;
pub(crate) const I32_SUB: u8 = 0x6b;
pub(crate) const I32_AND: u8 = 0x71;
pub(crate) const I32_ROTR: u8 = 0x78;
pub(crate) const I64_CLZ: u8 = 0x79;
pub(crate) const I64_POPCNT: u8 = 0x7b;
pub(crate) const I64_ADD: u8 = 0x7c;
pub(crate) const I64_SUB: u8 = 0x7d;
pub(crate) const I64_AND: u8 = 0x83;
pub(crate) const I64_ROTR: u8 = 0x8a;
pub(crate) const F32_ABS: u8 = 0x8b;
pub(crate) const F32_SQRT: u8 = 0x91;
pub(crate) const F32_ADD: u8 = 0x92;
pub(crate) const F32_COPYSIGN: u8 = 0x98;
pub(crate) const F64_ABS: u8 = 0x99;
pub(crate) const F64_SQRT: u8 = 0x9f;
pub(crate) const F64_ADD: u8 = 0xa0;
pub(crate) const F64_COPYSIGN: u8 = 0xa6;
pub(crate) const I32_WRAP_I64: u8 = 0xa7;
pub(crate) const I64_EXTEND32_S: u8 = 0xc4;
pub(crate) const REF_NULL: u8 = 0xd0;
pub(crate) const REF_IS_NULL: u8 = 0xd1;
pub(crate) const REF_FUNC: u8 = 0xd2;
pub(crate) const REF_AS_NON_NULL: u8 = 0xd4;
pub(crate) const BR_ON_NULL: u8 = 0xd5;
pub(crate) const BR_ON_NON_NULL: u8 = 0xd6;
pub(crate) const GC_PREFIX: u8 = 0xfb;
pub(crate) const MISC_PREFIX: u8 = 0xfc;

/// The type of a block without parameters or results.
pub(crate) const EMPTY_BLOCK_TYPE: u8 = 0x40;

/// The opcodes that follow [`GC_PREFIX`].
pub(crate) mod gc {
    pub(crate) const STRUCT_NEW: u32 = 0;
    pub(crate) const ARRAY_NEW_FIXED: u32 = 8;
    pub(crate) const BR_ON_CAST: u32 = 24;
    pub(crate) const BR_ON_CAST_FAIL: u32 = 25;
    pub(crate) const ANY_CONVERT_EXTERN: u32 = 26;
    pub(crate) const EXTERN_CONVERT_ANY: u32 = 27;
}

/// The opcodes that follow [`MISC_PREFIX`].
pub(crate) mod misc {
    pub(crate) const TABLE_INIT: u32 = 12;
    pub(crate) const TABLE_COPY: u32 = 14;
    pub(crate) const TABLE_GROW: u32 = 15;
    pub(crate) const TABLE_SIZE: u32 = 16;
    pub(crate) const TABLE_FILL: u32 = 17;
}
