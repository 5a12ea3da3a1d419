//! Builds a function body: bytes, and relocations where the linker inserts the indices of symbols.

use wasm_encoder::{BlockType, Encode, InstructionSink, MemArg, MemArgTarget};
use wasmparser::{HeapType, ValType};

use crate::abi::Word;
use crate::input::opcode;
use crate::object::relocations::Relocations;
use crate::object::symbol::{Func, Global, Symbol, Table, Tag, Type};
use crate::util::index::LocalIndex;

#[derive(Default)]
pub(crate) struct Code {
    pub bytes: Vec<u8>,
    pub(super) relocations: Relocations,
    /// How many suspend points it can be resumed at.
    pub suspend_point_count: u32,
    /// How many blocks of any kind have started. Whoever copies one in counts it.
    pub blocks: u32,
    pub origin: Option<Box<Origin>>,
}

/// What the offset map needs to know of a body; see [`BodyMap`](crate::object::offset_map::BodyMap).
#[derive(Default)]
pub(crate) struct Origin {
    marking: bool,
    /// Offsets in the input, with positions in `Code::bytes`.
    pub instructions: Vec<(u32, u32)>,
    pub inverted: Vec<u32>,
    pub labels: Option<Vec<(u32, u32)>>,
}

impl Origin {
    pub fn new(marking: bool, labels: Option<Vec<(u32, u32)>>) -> Self {
        Self { marking, labels, ..Self::default() }
    }
}

/// A local of an input function, or the plain number of a local in a generated one.
pub(crate) trait LocalOperand {
    fn into_raw(self) -> u32;
}

impl LocalOperand for LocalIndex {
    fn into_raw(self) -> u32 {
        self.raw()
    }
}

impl LocalOperand for u32 {
    fn into_raw(self) -> u32 {
        self
    }
}

pub(crate) fn to_encoder_type(ty: ValType) -> wasm_encoder::ValType {
    ty.try_into().expect("our types use module indices")
}

macro_rules! forward {
    ($($name:ident($($arg:ident: $ty:ty),*))*) => {$(
        pub fn $name(&mut self, $($arg: $ty),*) -> &mut Self {
            self.sink().$name($($arg),*);
            self
        }
    )*};
}

/// Instructions that exist for both sizes of address.
macro_rules! sized {
    ($($name:ident: $narrow:ident $wide:ident)*) => {$(
        pub fn $name(&mut self, wide: bool) -> &mut Self {
            if wide { _ = self.sink().$wide() } else { _ = self.sink().$narrow() }
            self
        }
    )*};
}

impl Code {
    /// Starts a body that declares these locals.
    pub fn new(locals: impl IntoIterator<Item = ValType>) -> Self {
        let mut runs: Vec<(u32, ValType)> = Vec::new();
        for ty in locals {
            match runs.last_mut() {
                Some((count, last)) if *last == ty => *count += 1,
                _ => runs.push((1, ty)),
            }
        }
        let mut code = Self::default();
        code.number(runs.len() as u32);
        for (count, ty) in runs {
            code.number(count);
            to_encoder_type(ty).encode(&mut code.bytes);
        }
        code
    }

    /// For instructions that are too rare to have a method here.
    pub fn sink(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    forward! {
        unreachable() else_() end() return_() drop() select() throw_ref()
        catch_all() rethrow(depth: u32) ref_is_null() ref_as_non_null()
         global_get(global: u32) global_set(global: u32)
        i32_const(value: i32) i64_const(value: i64) i32_load(at: MemArg) i32_store(at: MemArg)
        i64_load(at: MemArg) i64_store(at: MemArg) memory_grow(memory: u32)
        i32_eqz() i32_eq() i32_ne() i32_lt_s() i32_lt_u() i32_gt_u() i32_ge_u() i32_add() i32_sub()
        i32_mul() i32_rem_u() i32_and() i32_or() i32_xor() i32_shl() i32_shr_u()
        i64_eqz() i64_or() i64_shl() i64_shr_u() i32_wrap_i64() i64_extend_i32_u()
    }

    sized! {
        add: i32_add i64_add  sub: i32_sub i64_sub  and: i32_and i64_and  shl: i32_shl i64_shl
        eq: i32_eq i64_eq  lt_u: i32_lt_u i64_lt_u  gt_u: i32_gt_u i64_gt_u
    }

    pub fn constant(&mut self, wide: bool, value: i64) -> &mut Self {
        if wide { self.i64_const(value) } else { self.i32_const(value as i32) }
    }

    pub fn load(&mut self, word: Word, at: MemArg) -> &mut Self {
        if word == Word::I64 { self.i64_load(at) } else { self.i32_load(at) }
    }

    pub fn store(&mut self, word: Word, at: MemArg) -> &mut Self {
        if word == Word::I64 { self.i64_store(at) } else { self.i32_store(at) }
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    pub fn number(&mut self, value: u32) -> &mut Self {
        match value {
            0..0x80 => self.bytes.push(value as u8),
            _ => value.encode(&mut self.bytes),
        }
        self
    }

    fn op(&mut self, opcode: u8) -> &mut Self {
        self.bytes.push(opcode);
        self
    }

    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        self.relocations.add(self.bytes.len() as u32, symbol);
        self
    }

    /// Notes that the instruction at this offset of the input comes next.
    pub fn record_offset(&mut self, offset: u32) {
        if let Some(origin) = self.origin.as_mut().filter(|origin| origin.marking) {
            origin.instructions.push((offset, self.bytes.len() as u32));
        }
    }

    pub fn local_get(&mut self, local: impl LocalOperand) -> &mut Self {
        self.op(opcode::LOCAL_GET).number(local.into_raw())
    }

    pub fn local_set(&mut self, local: impl LocalOperand) -> &mut Self {
        self.op(opcode::LOCAL_SET).number(local.into_raw())
    }

    pub fn local_tee(&mut self, local: impl LocalOperand) -> &mut Self {
        self.op(opcode::LOCAL_TEE).number(local.into_raw())
    }

    /// Pushes the first `count` locals.
    pub fn push_arguments(&mut self, count: usize) -> &mut Self {
        (0..count as u32).fold(self, Self::local_get)
    }

    pub fn br(&mut self, depth: u32) -> &mut Self {
        self.op(opcode::BR).number(depth)
    }

    pub fn br_if(&mut self, depth: u32) -> &mut Self {
        self.op(opcode::BR_IF).number(depth)
    }

    /// The last depth is the default.
    pub fn br_table(&mut self, depths: &[u32]) -> &mut Self {
        self.op(opcode::BR_TABLE).number(depths.len() as u32 - 1);
        depths.iter().copied().fold(self, Self::number)
    }

    fn open(&mut self, opcode: u8) -> &mut Self {
        self.blocks += 1;
        self.op(opcode)
    }

    pub fn try_(&mut self) -> &mut Self {
        self.open(opcode::TRY).op(opcode::EMPTY_BLOCK_TYPE)
    }

    pub fn block(&mut self) -> &mut Self {
        self.open(opcode::BLOCK).op(opcode::EMPTY_BLOCK_TYPE)
    }

    pub fn loop_(&mut self) -> &mut Self {
        self.open(opcode::LOOP).op(opcode::EMPTY_BLOCK_TYPE)
    }

    pub fn if_(&mut self) -> &mut Self {
        self.open(opcode::IF).op(opcode::EMPTY_BLOCK_TYPE)
    }

    /// Opens a block without parameters. `many` names its type, should it have several results.
    pub fn block_of(&mut self, results: &[ValType], many: Type) -> &mut Self {
        match results {
            [] => self.block(),
            [ty] => self.block_of_one(*ty),
            _ => self.open(opcode::BLOCK).symbol(Symbol::SignedType(many)),
        }
    }

    pub fn block_of_one(&mut self, result: ValType) -> &mut Self {
        to_encoder_type(result).encode(&mut self.open(opcode::BLOCK).bytes);
        self
    }

    /// Runs `body`, which must not fall through, and leaves what it throws as an `exnref`.
    pub fn catch_all_ref(&mut self, body: impl FnOnce(&mut Self)) -> &mut Self {
        self.block_of_one(ValType::EXNREF).blocks += 1;
        self.sink().try_table(BlockType::Empty, [wasm_encoder::Catch::AllRef { label: 0 }]);
        body(self);
        self.end().unreachable().end()
    }

    pub fn call(&mut self, function: impl Into<Func>) -> &mut Self {
        self.invoke(function, false)
    }

    pub fn invoke(&mut self, function: impl Into<Func>, tail: bool) -> &mut Self {
        self.op(if tail { opcode::RETURN_CALL } else { opcode::CALL })
            .symbol(Symbol::Func(function.into()))
    }

    pub fn ref_func(&mut self, function: impl Into<Func>) -> &mut Self {
        self.op(opcode::REF_FUNC).symbol(Symbol::Func(function.into()))
    }

    pub fn ref_null(&mut self, ty: HeapType) -> &mut Self {
        self.sink().ref_null(ty.try_into().expect("our types use module indices"));
        self
    }

    pub fn get(&mut self, global: Global) -> &mut Self {
        self.op(opcode::GLOBAL_GET).symbol(Symbol::Global(global))
    }

    pub fn set(&mut self, global: Global) -> &mut Self {
        self.op(opcode::GLOBAL_SET).symbol(Symbol::Global(global))
    }

    pub fn resume_id(&mut self) -> &mut Self {
        self.op(opcode::I32_CONST).symbol(Symbol::ResumeId)
    }

    pub fn throw(&mut self, tag: Tag) -> &mut Self {
        self.op(opcode::THROW).symbol(Symbol::Tag(tag))
    }

    pub fn catch(&mut self, tag: Tag) -> &mut Self {
        self.op(opcode::CATCH).symbol(Symbol::Tag(tag))
    }

    /// Writes an instruction whose only immediate is a generated table.
    pub fn on_table(&mut self, opcode: &[u8], table: Table) -> &mut Self {
        self.raw(opcode).symbol(Symbol::Table(table))
    }

    /// A `call_indirect` through one of the generated tables.
    pub fn call_through(&mut self, table: Table, ty: Type) -> &mut Self {
        self.raw(&[opcode::CALL_INDIRECT]).symbol(Symbol::Type(ty)).symbol(Symbol::Table(table))
    }

    /// Pushes zero or null.
    pub fn push_zero(&mut self, ty: ValType) -> &mut Self {
        match ty {
            ValType::I32 => _ = self.i32_const(0),
            ValType::I64 => _ = self.i64_const(0),
            ValType::F32 => _ = self.sink().f32_const(0.0.into()),
            ValType::F64 => _ = self.sink().f64_const(0.0.into()),
            ValType::V128 => _ = self.sink().v128_const(0),
            ValType::Ref(ty) => _ = self.ref_null(ty.heap_type()),
        }
        self
    }

    /// Ends the body.
    pub fn finish(&mut self) -> Self {
        std::mem::take(self.end())
    }
}

/// An access at a constant offset, aligned to four bytes.
pub(crate) fn make_memarg(memory: u32, offset: u32) -> MemArg {
    MemArg { offset: offset.into(), align: 2, target: MemArgTarget::Memory(memory), ordering: None }
}
