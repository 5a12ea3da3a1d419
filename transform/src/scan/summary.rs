//! What the scan records about each function and about the whole module.

use std::iter::{repeat, repeat_n};
use std::sync::Mutex;

use crate::input::instr::CallTarget;
use crate::scan::operand_types::OperandTypeTable;
use crate::scan::return_paths::ReturnPath;
use crate::util::index::{FuncIndex, GlobalIndex, IndexVec, TableIndex};

/// Which of a few instructions some code has.
#[derive(Clone, Copy, Default)]
pub(crate) struct UsedFeatures {
    pub legacy_try: bool,
    pub catch_all: bool,
    pub rethrow: bool,
    pub try_table: bool,
    pub tail_call: bool,
    pub memory_size: bool,
    pub memory_grow: bool,
    /// `any.convert_extern` or `extern.convert_any`.
    pub converts_extern: bool,
    /// It certainly needs the reference types feature. A module's summary covers its declarations too.
    pub reference_types: bool,
}

impl UsedFeatures {
    pub fn has_handlers(self) -> bool {
        self.legacy_try || self.try_table
    }
}

/// What one function does.
#[derive(Default)]
pub(crate) struct FunctionSummary {
    /// Sorted by return path, and mostly without duplicates.
    pub calls: Box<[CallTarget]>,
    /// How many of `calls` are `ViaHandler`, and how many `Normal`.
    pub(super) return_path_counts: [u32; 2],
    pub(super) operand_types: Mutex<OperandTypeTable>,
    /// False only if it certainly never returns.
    pub returns: bool,
    pub uses: UsedFeatures,
    pub(super) effects: Box<[Effect]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    WritesGlobal(GlobalIndex),
    TakesAddress(FuncIndex),
    WritesTable(TableIndex),
}

impl FunctionSummary {
    /// In code order, with few repeats.
    pub fn list_written_globals(&self) -> impl Iterator<Item = GlobalIndex> {
        self.effects.iter().filter_map(|effect| match *effect {
            Effect::WritesGlobal(global) => Some(global),
            _ => None,
        })
    }

    pub fn with_operand_types<T>(&self, read: impl FnOnce(&OperandTypeTable) -> T) -> T {
        read(&self.operand_types.lock().expect("only one thread has this function"))
    }

    pub fn iter_calls(&self) -> impl Iterator<Item = (CallTarget, ReturnPath)> {
        let [handlers, returns] = self.return_path_counts.map(|count| count as usize);
        let return_paths =
            repeat_n(ReturnPath::ViaHandler, handlers).chain(repeat_n(ReturnPath::Normal, returns));
        self.calls.iter().copied().zip(return_paths.chain(repeat(ReturnPath::NoReturn)))
    }

    /// Moves the table out, so that its memory can hold the rewritten code.
    pub fn take_operand_types(&self) -> OperandTypeTable {
        std::mem::take(&mut self.operand_types.lock().expect("only one thread has this function"))
    }
}

/// What all of the code does.
pub(crate) struct ModuleSummary {
    pub uses: UsedFeatures,
    /// The operand of each `ref.func`.
    pub addresses: Vec<FuncIndex>,
    /// By table index.
    pub written: IndexVec<TableIndex, bool>,
}
