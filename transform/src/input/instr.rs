//! Decodes the instructions that the transformer distinguishes, from validated code. It reads only
//! the immediates that it needs, which is several times faster than building a
//! `wasmparser::Operator`.

use wasmparser::{BinaryReader, FromReader};

use crate::input::module::Module;
use crate::input::opcode;
use crate::util::index::{
    FuncIndex, GlobalIndex, Idx, LocalIndex, TableIndex, TagIndex, TypeIndex,
};

/// What a call calls.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum CallTarget {
    Function(FuncIndex),
    Table { table: TableIndex, ty: TypeIndex },
    Ref { ty: TypeIndex },
}

impl CallTarget {
    pub fn ty(self, module: &Module) -> TypeIndex {
        match self {
            Self::Function(function) => module.functions[function],
            Self::Table { ty, .. } | Self::Ref { ty } => ty,
        }
    }
}

/// An instruction. `L` is how it names a label: by depth as [`read`] returns it, and by id in the
/// IR. An instruction that starts or ends a block has that block's id in the IR, and 0 before.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Instr<L = u32> {
    Plain,
    /// A number or a null.
    Const,
    LocalGet(LocalIndex),
    LocalSet(LocalIndex),
    LocalTee(LocalIndex),
    GlobalGet(GlobalIndex),
    GlobalSet(GlobalIndex),
    RefFunc(FuncIndex),
    /// `table.set`, `table.fill`, `table.grow`, or `table.copy` or `table.init` into this table.
    TableWrite(TableIndex),
    Call(CallTarget),
    TailCall(CallTarget),
    Block(L),
    Loop(L),
    If(L),
    Else(L),
    Try(L),
    TryTable(L),
    /// `catch` or `catch_all`.
    Catch(L),
    Delegate(L),
    End(L),
    Br(L),
    /// `br_if` or one of the `br_on_*`.
    BrIf(L),
    /// In the IR, holds the range of its targets in a side list.
    BrTable(u32, u32),
    Return,
    Unreachable,
    Throw(TagIndex),
    ThrowRef,
    Rethrow(L),
}

/// Reads the immediates of one instruction.
pub(crate) struct Immediates<'a>(BinaryReader<'a>);

impl<'a> Immediates<'a> {
    /// `bytes` start with the opcode.
    pub fn of(bytes: &'a [u8]) -> Self {
        Self(BinaryReader::new(&bytes[1..], 0))
    }

    pub fn read_index(&mut self) -> u32 {
        self.read()
    }

    pub fn read<T: FromReader<'a>>(&mut self) -> T {
        self.0.read().unwrap_or_else(|_| unreachable!("the code was validated"))
    }

    pub fn read_typed_index<I: Idx>(&mut self) -> I {
        I::from_usize(self.read_index() as usize)
    }

    pub fn read_byte(&mut self) -> u8 {
        self.0.read_u8().unwrap_or_default()
    }

    pub fn read_signed(&mut self) -> i64 {
        self.0.read_var_i64().unwrap_or_default()
    }

    pub fn read_block_type(&mut self) -> wasmparser::BlockType {
        match self.0.clone().read_var_s33() {
            Ok(-64) => {
                self.read_byte();
                wasmparser::BlockType::Empty
            }
            Ok(0..) => wasmparser::BlockType::FuncType(self.read_index()),
            _ => wasmparser::BlockType::Type(self.read()),
        }
    }

    /// How many bytes have been read, the opcode included.
    pub fn position(&self) -> usize {
        self.0.current_position() + 1
    }

    /// Moves on to the label of a conditional branch.
    pub fn before_label(bytes: &'a [u8]) -> Self {
        let mut immediates = Self::of(bytes);
        if bytes[0] == opcode::GC_PREFIX {
            immediates.read_index();
            immediates.read_byte();
        }
        immediates
    }
}

/// The first immediate of an instruction, which nearly always takes one byte.
pub(crate) fn read_first_immediate(bytes: &[u8]) -> u32 {
    if bytes[1] < 0x80 { bytes[1].into() } else { Immediates::of(bytes).read_index() }
}

/// [`first`], for an immediate that is an index.
pub(crate) fn read_first_index<I: Idx>(bytes: &[u8]) -> I {
    I::from_usize(read_first_immediate(bytes) as usize)
}

/// Reads the instruction that `bytes` start with.
#[inline(always)]
pub(crate) fn read(bytes: &[u8]) -> Instr {
    let table = || {
        let mut immediates = Immediates::of(bytes);
        CallTarget::Table {
            ty: immediates.read_typed_index(),
            table: immediates.read_typed_index(),
        }
    };
    match bytes[0] {
        opcode::UNREACHABLE => Instr::Unreachable,
        opcode::BLOCK => Instr::Block(0),
        opcode::LOOP => Instr::Loop(0),
        opcode::IF => Instr::If(0),
        opcode::ELSE => Instr::Else(0),
        opcode::TRY => Instr::Try(0),
        opcode::CATCH | opcode::CATCH_ALL => Instr::Catch(0),
        opcode::THROW => Instr::Throw(read_first_index(bytes)),
        opcode::RETHROW => Instr::Rethrow(read_first_immediate(bytes)),
        opcode::THROW_REF => Instr::ThrowRef,
        opcode::END => Instr::End(0),
        opcode::BR => Instr::Br(read_first_immediate(bytes)),
        opcode::BR_IF | opcode::BR_ON_NULL | opcode::BR_ON_NON_NULL => {
            Instr::BrIf(read_first_immediate(bytes))
        }
        opcode::BR_TABLE => Instr::BrTable(0, 0),
        opcode::RETURN => Instr::Return,
        opcode::CALL => Instr::Call(CallTarget::Function(read_first_index(bytes))),
        opcode::CALL_INDIRECT => Instr::Call(table()),
        opcode::RETURN_CALL => Instr::TailCall(CallTarget::Function(read_first_index(bytes))),
        opcode::RETURN_CALL_INDIRECT => Instr::TailCall(table()),
        opcode::CALL_REF => Instr::Call(CallTarget::Ref { ty: read_first_index(bytes) }),
        opcode::RETURN_CALL_REF => Instr::TailCall(CallTarget::Ref { ty: read_first_index(bytes) }),
        opcode::DELEGATE => Instr::Delegate(0),
        opcode::TRY_TABLE => Instr::TryTable(0),
        opcode::LOCAL_GET => Instr::LocalGet(read_first_index(bytes)),
        opcode::LOCAL_SET => Instr::LocalSet(read_first_index(bytes)),
        opcode::LOCAL_TEE => Instr::LocalTee(read_first_index(bytes)),
        opcode::GLOBAL_GET => Instr::GlobalGet(read_first_index(bytes)),
        opcode::GLOBAL_SET => Instr::GlobalSet(read_first_index(bytes)),
        opcode::I32_CONST..=opcode::F64_CONST | opcode::REF_NULL => Instr::Const,
        opcode::REF_FUNC => Instr::RefFunc(read_first_index(bytes)),
        opcode::TABLE_SET => Instr::TableWrite(read_first_index(bytes)),
        opcode::MISC_PREFIX => read_misc(bytes),
        opcode::GC_PREFIX
            if matches!(
                read_first_immediate(bytes),
                opcode::gc::BR_ON_CAST | opcode::gc::BR_ON_CAST_FAIL
            ) =>
        {
            Instr::BrIf(Immediates::before_label(bytes).read_index())
        }
        _ => Instr::Plain,
    }
}

fn read_misc(bytes: &[u8]) -> Instr {
    use opcode::misc::{TABLE_COPY, TABLE_FILL, TABLE_GROW, TABLE_INIT};
    let mut immediates = Immediates::of(bytes);
    match immediates.read_index() {
        TABLE_COPY | TABLE_GROW | TABLE_FILL => Instr::TableWrite(immediates.read_typed_index()),
        TABLE_INIT => {
            let _segment = immediates.read_index();
            Instr::TableWrite(immediates.read_typed_index())
        }
        _ => Instr::Plain,
    }
}

/// Whether the arity follows from [`plain_arity`] or from the labels and signatures.
#[inline(always)]
pub(crate) fn has_known_arity(opcode: u8) -> bool {
    opcode <= opcode::CATCH_ALL || opcode == opcode::TRY_TABLE || get_plain_arity(opcode).is_some()
}

/// How many values the common instructions pop and push.
#[inline(always)]
pub(crate) fn get_plain_arity(opcode: u8) -> Option<(u8, u8)> {
    const ARITIES: [Option<(u8, u8)>; 256] = {
        use opcode::*;
        let (mut arities, mut byte) = ([None; 256], 0);
        while byte < 256 {
            arities[byte] = match byte as u8 {
                LOCAL_GET | GLOBAL_GET | I32_CONST..=F64_CONST | REF_NULL | REF_FUNC => {
                    Some((0, 1))
                }
                DROP | LOCAL_SET | GLOBAL_SET => Some((1, 0)),
                LOCAL_TEE | I32_LOAD..=I64_LOAD32_U | I32_EQZ | I64_EQZ => Some((1, 1)),
                I32_CLZ..=I32_POPCNT | I64_CLZ..=I64_POPCNT => Some((1, 1)),
                F32_ABS..=F32_SQRT | F64_ABS..=F64_SQRT => Some((1, 1)),
                I32_WRAP_I64..=I64_EXTEND32_S | REF_IS_NULL | REF_AS_NON_NULL => Some((1, 1)),
                I32_STORE..=I64_STORE32 => Some((2, 0)),
                I32_EQ..=I32_GE_U | I64_EQ..=F64_GE => Some((2, 1)),
                I32_ADD..=I32_ROTR | I64_ADD..=I64_ROTR => Some((2, 1)),
                F32_ADD..=F32_COPYSIGN | F64_ADD..=F64_COPYSIGN => Some((2, 1)),
                SELECT => Some((3, 1)),
                _ => None,
            };
            byte += 1;
        }
        arities
    };
    ARITIES[usize::from(opcode)]
}

/// The depths that a `br_table` lists, the default last.
pub(crate) fn read_br_table(bytes: &[u8]) -> impl Iterator<Item = u32> {
    let mut immediates = Immediates::of(bytes);
    (0..=immediates.read_index()).map(move |_| immediates.read_index())
}

/// One clause of a `try_table`.
pub(crate) struct Clause {
    pub kind: u8,
    pub tag: Option<TagIndex>,
    pub depth: u32,
}

/// The clauses of a `try_table`, and the position of their count.
pub(crate) fn read_clauses(bytes: &[u8]) -> (usize, impl ExactSizeIterator<Item = Clause>) {
    let mut immediates = Immediates::of(bytes);
    immediates.read_block_type();
    let position = immediates.position();
    let clauses = (0..immediates.read_index()).map(move |_| {
        let kind = immediates.read_byte();
        Clause {
            kind,
            tag: (kind < 2).then(|| immediates.read_typed_index()),
            depth: immediates.read_index(),
        }
    });
    (position, clauses)
}
