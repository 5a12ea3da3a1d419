//! The positions in a body at which the linker inserts indices. A large module has millions, so
//! they are stored as LEB128 numbers.

use wasm_encoder::Encode;

use crate::object::symbol::{Func, Symbol};

/// How far back to look for the same symbol.
const RECENT: usize = 24;

#[derive(Default)]
pub(crate) struct Relocations {
    /// Two numbers each: the distance from the last relocation, and twice a function index of the
    /// input or else twice a position in `others`, plus one.
    pub packed: Vec<u8>,
    /// The symbols that are not functions of the input, in the order of first use.
    pub others: Vec<Symbol>,
    last: u32,
}

impl Relocations {
    /// The symbol goes before the byte at `position`. Positions must not descend.
    pub fn add(&mut self, position: u32, symbol: Symbol) {
        let number = match symbol {
            Symbol::Func(Func::Input(function)) => function.raw() << 1,
            _ => {
                let back = self.others.iter().rev().take(RECENT).position(|&other| other == symbol);
                if back.is_none() {
                    self.others.push(symbol);
                }
                ((self.others.len() - 1 - back.unwrap_or(0)) as u32) << 1 | 1
            }
        };
        (position - std::mem::replace(&mut self.last, position)).encode(&mut self.packed);
        number.encode(&mut self.packed);
    }
}
