//! A finished body, as it waits for the linker. All of a module's wait at once, and most are small,
//! so each takes one allocation.

use std::sync::{Mutex, MutexGuard};

use wasm_encoder::Encode;
use wasmparser::BinaryReader;

use crate::object::code::{Code, Origin};
use crate::object::symbol::Symbol;
use crate::util::hash::IndexSet;
use crate::util::index::FuncIndex;

/// Numbers for the symbols of all bodies. They depend on the threads, so no output may show them.
#[derive(Default)]
pub(crate) struct SymbolTable(Mutex<IndexSet<Symbol>>);

pub(crate) struct PackedCode {
    /// The code, the count and the numbers of its other symbols, and its packed relocations.
    data: Box<[u8]>,
    length: u32,
    /// How many suspend points it can be resumed at.
    pub suspend_point_count: u32,
    pub origin: Option<Box<Origin>>,
}

/// The symbol of a relocation.
pub(crate) enum RelocationTarget {
    Function(FuncIndex),
    /// A position among [`PackedCode::others`].
    Other(usize),
}

impl SymbolTable {
    fn lock(&self) -> MutexGuard<'_, IndexSet<Symbol>> {
        self.0.lock().expect("numbering does not panic")
    }

    pub fn pack(
        &self,
        Code { bytes, relocations, suspend_point_count, origin, .. }: Code,
    ) -> PackedCode {
        let mut others = Vec::with_capacity(relocations.others.len() + 8);
        relocations.others.len().encode(&mut others);
        let mut symbols = self.lock();
        relocations
            .others
            .iter()
            .for_each(|&symbol| symbols.insert_full(symbol).0.encode(&mut others));
        drop(symbols);
        let data = [&bytes[..], &others, &relocations.packed].concat().into();
        PackedCode { data, length: bytes.len() as u32, suspend_point_count, origin }
    }

    pub fn get(&self, number: u32) -> Symbol {
        self.lock()[number as usize]
    }
}

impl PackedCode {
    pub fn bytes(&self) -> &[u8] {
        &self.data[..self.length as usize]
    }

    /// About the bytes that it will take.
    pub fn size(&self) -> usize {
        self.data.len()
    }

    /// The count of the other symbols, and all that follows it.
    fn numbers(&self) -> (usize, impl Iterator<Item = u32>) {
        let mut reader = BinaryReader::new(&self.data[self.length as usize..], 0);
        let mut numbers =
            std::iter::from_fn(
                move || if reader.eof() { None } else { reader.read_var_u32().ok() },
            );
        (numbers.next().unwrap_or_default() as usize, numbers)
    }

    /// The numbers of the symbols that are not functions of the input, in the order of first use.
    pub fn others(&self) -> impl Iterator<Item = u32> {
        let (count, numbers) = self.numbers();
        numbers.take(count)
    }

    /// Each comes with the position of the byte after it.
    pub fn relocations(&self) -> impl Iterator<Item = (usize, RelocationTarget)> {
        let (count, numbers) = self.numbers();
        let (mut numbers, mut position) = (numbers.skip(count), 0);
        std::iter::from_fn(move || {
            position += numbers.next()? as usize;
            let number = numbers.next()?;
            let target = match number & 1 {
                0 => RelocationTarget::Function(FuncIndex::from_raw(number >> 1)),
                _ => RelocationTarget::Other(number as usize >> 1),
            };
            Some((position, target))
        })
    }
}
