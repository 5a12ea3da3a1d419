//! Compares the instruction decoder with wasmparser, for every opcode that the validator accepts.

use wasm_encoder::Encode;
use wasmparser::{
    BinaryReader, BlockType, Catch, ContType, FrameKind, FuncType, ModuleArity, Operator,
    OperatorsReader, RefType, SubType,
};

use crate::input::instr::{self, CallTarget, Immediates, Instr};
use crate::input::opcode;
use crate::input::validation::FEATURES;
use crate::util::index::Idx;

/// One-byte and padded numbers, block types, lists, catch clauses and the flags of a cast.
const IMMEDIATES: [&[u8]; 6] = [
    &[0],
    &[3, 5, 7, 9, 11],
    &[0x85, 0x01, 0x86, 0x80, 0x00],
    &[0x40, 4, 0, 1, 2, 1, 3, 4, 2, 5, 3, 6],
    &[0x7f],
    &[1, 0x82, 0x01, 0x6e, 0x6e],
];

/// Calls `check` with each operator that some opcode gives with some immediates, and its bytes.
fn for_each_operator(mut check: impl FnMut(&Operator, &[u8])) {
    for first_byte in 0..=u8::MAX {
        let is_prefix = first_byte >= opcode::GC_PREFIX;
        for (second, immediates) in (0..if is_prefix { 300_u32 } else { 1 })
            .flat_map(|second| IMMEDIATES.map(|it| (second, it)))
        {
            // `else`, `catch` and `delegate` parse only inside their own kind of block.
            for opener in [opcode::IF, opcode::TRY] {
                let mut bytes = vec![opener, opcode::EMPTY_BLOCK_TYPE, first_byte];
                if is_prefix {
                    second.encode(&mut bytes);
                }
                bytes.extend(immediates.iter().chain(&[0; 20]));
                let mut reader =
                    OperatorsReader::new(BinaryReader::new_features(&bytes, 0, FEATURES));
                reader.read().unwrap();
                if let Ok(operator) = reader.read() {
                    check(&operator, &bytes[2..]);
                }
            }
        }
    }
}

fn convert_index<I: Idx>(index: u32) -> I {
    I::from_usize(index as usize)
}

fn convert_operator(operator: &Operator) -> Instr {
    use Operator::*;
    let in_table =
        |table, ty| CallTarget::Table { table: convert_index(table), ty: convert_index(ty) };
    match *operator {
        I32Const { .. } | I64Const { .. } | F32Const { .. } | F64Const { .. } | RefNull { .. } => {
            Instr::Const
        }
        LocalGet { local_index } => Instr::LocalGet(convert_index(local_index)),
        LocalSet { local_index } => Instr::LocalSet(convert_index(local_index)),
        LocalTee { local_index } => Instr::LocalTee(convert_index(local_index)),
        GlobalGet { global_index } => Instr::GlobalGet(convert_index(global_index)),
        GlobalSet { global_index } => Instr::GlobalSet(convert_index(global_index)),
        TableSet { table }
        | TableFill { table }
        | TableGrow { table }
        | TableCopy { dst_table: table, .. }
        | TableInit { table, .. } => Instr::TableWrite(convert_index(table)),
        RefFunc { function_index } => Instr::RefFunc(convert_index(function_index)),
        Call { function_index } => Instr::Call(CallTarget::Function(convert_index(function_index))),
        ReturnCall { function_index } => {
            Instr::TailCall(CallTarget::Function(convert_index(function_index)))
        }
        CallIndirect { type_index, table_index } => Instr::Call(in_table(table_index, type_index)),
        ReturnCallIndirect { type_index, table_index } => {
            Instr::TailCall(in_table(table_index, type_index))
        }
        CallRef { type_index } => Instr::Call(CallTarget::Ref { ty: convert_index(type_index) }),
        ReturnCallRef { type_index } => {
            Instr::TailCall(CallTarget::Ref { ty: convert_index(type_index) })
        }
        Block { .. } => Instr::Block(0),
        Loop { .. } => Instr::Loop(0),
        If { .. } => Instr::If(0),
        Else => Instr::Else(0),
        Try { .. } => Instr::Try(0),
        TryTable { .. } => Instr::TryTable(0),
        Catch { .. } | CatchAll => Instr::Catch(0),
        Delegate { .. } => Instr::Delegate(0),
        End => Instr::End(0),
        Br { relative_depth } => Instr::Br(relative_depth),
        BrIf { relative_depth }
        | BrOnNull { relative_depth }
        | BrOnNonNull { relative_depth }
        | BrOnCast { relative_depth, .. }
        | BrOnCastFail { relative_depth, .. } => Instr::BrIf(relative_depth),
        BrTable { .. } => Instr::BrTable(0, 0),
        Return => Instr::Return,
        Unreachable => Instr::Unreachable,
        Throw { tag_index } => Instr::Throw(convert_index(tag_index)),
        ThrowRef => Instr::ThrowRef,
        Rethrow { relative_depth } => Instr::Rethrow(relative_depth),
        _ => Instr::Plain,
    }
}

#[test]
fn instructions_and_immediates_match() {
    let mut clause_count = 0;
    for_each_operator(|operator, bytes| {
        assert!(instr::read(bytes) == convert_operator(operator), "{operator:?}");
        match operator {
            Operator::Block { blockty } => {
                assert_eq!(Immediates::of(bytes).read_block_type(), *blockty)
            }
            Operator::BrTable { targets } => {
                let expected = targets.targets().flatten().chain([targets.default()]);
                assert!(instr::read_br_table(bytes).eq(expected), "{operator:?}");
            }
            Operator::TryTable { try_table } => {
                let expected = try_table.catches.iter().map(|clause| match *clause {
                    Catch::One { tag, label } | Catch::OneRef { tag, label } => {
                        (Some(convert_index(tag)), label)
                    }
                    Catch::All { label } | Catch::AllRef { label } => (None, label),
                });
                let actual = instr::read_clauses(bytes).1.map(|clause| (clause.tag, clause.depth));
                assert!(actual.eq(expected), "{operator:?}");
                clause_count += try_table.catches.len();
            }
            _ => {}
        }
    });
    assert!(clause_count > 0);
}

/// Gives wasmparser no context, so that it reports only fixed arities.
struct NoModule;

impl ModuleArity for NoModule {
    fn sub_type_at(&self, _: u32) -> Option<&SubType> {
        None
    }
    fn tag_type_arity(&self, _: u32) -> Option<(u32, u32)> {
        None
    }
    fn type_index_of_function(&self, _: u32) -> Option<u32> {
        None
    }
    fn func_type_of_cont_type(&self, _: &ContType) -> Option<&FuncType> {
        None
    }
    fn sub_type_of_ref_type(&self, _: &RefType) -> Option<&SubType> {
        None
    }
    fn control_stack_height(&self) -> u32 {
        0
    }
    fn label_block(&self, _: u32) -> Option<(BlockType, FrameKind)> {
        None
    }
}

#[test]
fn arities_match() {
    let mut is_checked = [false; 256];
    for_each_operator(|operator, bytes| {
        if let Some((pops, pushes)) = instr::get_plain_arity(bytes[0]) {
            assert_eq!(
                Some((pops.into(), pushes.into())),
                operator.operator_arity(&NoModule),
                "{operator:?}"
            );
            is_checked[usize::from(bytes[0])] = true;
        }
    });
    for byte in 0..=u8::MAX {
        assert_eq!(
            instr::get_plain_arity(byte).is_some(),
            is_checked[usize::from(byte)],
            "{byte:#x}"
        );
    }
}
