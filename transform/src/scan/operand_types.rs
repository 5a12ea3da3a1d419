//! What validation found out about each instruction, kept so that nothing is validated twice.
//!
//! Most instructions take one byte: their length, and the type on top of the stack after them.

use wasm_encoder::Encode;
use wasmparser::{BinaryReader, ValType};

const NUMERIC: [ValType; 5] =
    [ValType::I32, ValType::I64, ValType::F32, ValType::F64, ValType::V128];
/// The other type codes: the next of the listed types, or the one before it again.
const NEXT: u8 = 5;
const SAME: u8 = 6;
/// A length of 0 says that the real length and the arity follow.
const LENGTH_BITS: u8 = 5;

#[derive(Default)]
pub(crate) struct OperandTypeTable {
    /// The offset of the first instruction.
    start: u32,
    steps: Box<[u8]>,
    types: Box<[ValType]>,
}

#[derive(Default)]
pub(crate) struct OperandTypeRecorder {
    steps: Vec<u8>,
    types: Vec<ValType>,
}

/// One instruction.
pub(crate) struct TypedInstr<'a> {
    pub start: usize,
    pub end: usize,
    /// The type on top of the stack after it.
    pub top: ValType,
    /// Only for an instruction that was recorded with its arity, as is the next.
    pub arity: (u16, u16),
    /// The types of its results, if there are several.
    pub results: &'a [ValType],
}

impl OperandTypeRecorder {
    /// `operand` gives the type at a depth of the stack after the instruction.
    #[inline(always)]
    pub fn record(
        &mut self,
        length: usize,
        arity: Option<(u32, u32)>,
        operand: impl Fn(usize) -> ValType,
    ) {
        let (pops, pushes) = arity.unwrap_or_default();
        if pushes > 1 {
            self.types.extend((0..pushes as usize).rev().map(&operand));
        }
        let code = match operand(0) {
            ValType::I32 => 0,
            ValType::I64 => 1,
            ValType::F32 => 2,
            ValType::F64 => 3,
            ValType::V128 => 4,
            ty if self.types.last() == Some(&ty) => SAME,
            ty => {
                self.types.push(ty);
                NEXT
            }
        };
        if arity.is_none() && length < 1 << LENGTH_BITS {
            self.steps.push(code << LENGTH_BITS | length as u8);
        } else {
            self.steps.push(code << LENGTH_BITS);
            [length as u32, pops, pushes].iter().for_each(|number| number.encode(&mut self.steps));
        }
    }

    pub fn finish(
        &mut self,
        start: u32,
        localize: impl Fn(ValType) -> ValType,
    ) -> OperandTypeTable {
        let steps = self.steps[..].into();
        self.steps.clear();
        OperandTypeTable { start, steps, types: self.types.drain(..).map(localize).collect() }
    }
}

impl OperandTypeTable {
    pub fn iter_instrs(&self) -> impl Iterator<Item = TypedInstr<'_>> {
        let (mut rest, mut end, mut types) = (&self.steps[..], self.start as usize, 0);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let byte = *rest.split_off_first()?;
                let (mut length, mut arity) =
                    (usize::from(byte & ((1 << LENGTH_BITS) - 1)), (0, 0));
                let mut results = &[][..];
                if length == 0 {
                    (length, arity) = read_details(&mut rest);
                    if arity.1 > 1 {
                        results = &self.types[types..][..arity.1.into()];
                        types += results.len();
                    }
                }
                let code = byte >> LENGTH_BITS;
                types += usize::from(code == NEXT);
                let top = NUMERIC.get(usize::from(code)).unwrap_or_else(|| &self.types[types - 1]);
                end += length;
                Some(TypedInstr { start: end - length, end, top: *top, arity, results })
            },
        )
    }
}

fn read_details(rest: &mut &[u8]) -> (usize, (u16, u16)) {
    let mut reader = BinaryReader::new(rest, 0);
    let [length, pops, pushes] = [(); 3].map(|()| reader.read_var_u32().unwrap_or_default());
    *rest = &rest[reader.current_position()..];
    (length as usize, (pops as u16, pushes as u16))
}
