//! The result of the analysis: how each function and each call is to be treated.

use crate::abi::{Conventions, Intrinsic};
use crate::analysis::c_stack::CStack;
use crate::analysis::call_graph::MaySuspendSet;
use crate::analysis::indirect::IndirectCalls;
use crate::analysis::reason::Reason;
use crate::input::instr::CallTarget;
use crate::input::module::{Module, is_builtin};
use crate::options::Options;
use crate::scan::summary::ModuleSummary;
use crate::util::index::{FuncIndex, IndexVec};

/// What becomes of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FunctionKind {
    /// It cannot suspend, or it ends unwindings itself.
    Plain,
    Instrumented,
    /// It could be unwound into, but a list says that it will not be.
    Excluded,
    /// A suspending import, or a function that starts unwinding itself.
    SuspendRoot,
    /// An import of one of Binaryen's intrinsics.
    Intrinsic(Intrinsic),
}

/// What follows a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallKind {
    Plain,
    /// It may suspend.
    MaySuspend,
    /// It must not, and traps if it does.
    Checked,
}

pub(crate) struct Plan<'a> {
    pub module: &'a Module<'a>,
    pub module_summary: &'a ModuleSummary,
    pub options: &'a Options,
    pub conventions: Conventions,
    pub indirect: IndirectCalls,
    /// By function index, as are the next three.
    pub function_kinds: IndexVec<FuncIndex, FunctionKind>,
    /// Whether something that is not instrumented may call it to rewind, under Binaryen's ABI.
    pub reentered: IndexVec<FuncIndex, bool>,
    /// Whether it gets the helpers inlined. Such a function may be re-entered too.
    pub inlined: IndexVec<FuncIndex, bool>,
    pub has_tail_call: IndexVec<FuncIndex, bool>,
    /// Whether it is on the add list or the only list.
    pub(super) listed: IndexVec<FuncIndex, bool>,
    /// What may suspend according to the lists, and in truth.
    pub(super) assumed: MaySuspendSet,
    pub(super) actual: MaySuspendSet,
    /// What may suspend and then return.
    pub(super) returning: MaySuspendSet,
    pub c_stack: Option<CStack>,
}

impl Plan<'_> {
    pub fn get_reason(&self, function: FuncIndex) -> Option<Reason> {
        self.assumed.functions[function]
    }

    /// Whether a call of it may in truth return unwinding.
    pub fn may_unwind(&self, function: FuncIndex) -> bool {
        self.actual.functions[function].is_some()
    }

    /// Whether a call may return once it has suspended.
    pub fn may_return(&self, target: CallTarget) -> bool {
        match (target, self.indirect.get_class(self.module, target)) {
            (CallTarget::Function(callee), _) => self.returning.functions[callee].is_some(),
            (_, class) => self.returning.classes[class.unwrap_or_default()],
        }
    }

    pub fn classify_call(&self, caller: FuncIndex, target: CallTarget) -> CallKind {
        let kind = self.function_kinds[caller];
        let (assumed, actual) = match (kind, target) {
            (FunctionKind::Plain | FunctionKind::SuspendRoot | FunctionKind::Intrinsic(_), _) => {
                return CallKind::Plain;
            }
            (_, CallTarget::Function(callee)) => {
                (self.get_reason(callee).is_some(), self.may_unwind(callee))
            }
            _ => {
                let class = self.indirect.get_class(self.module, target).unwrap_or_default();
                let (assumed, actual) = (self.assumed.classes[class], self.actual.classes[class]);
                let ignored = self.options.lists.ignore_indirect;
                (if self.listed[caller] { actual } else { assumed && !ignored }, actual)
            }
        };
        if assumed && kind == FunctionKind::Instrumented {
            CallKind::MaySuspend
        } else if actual && !self.options.lists.unchecked {
            CallKind::Checked
        } else {
            CallKind::Plain
        }
    }

    pub fn is_reentered(&self, function: FuncIndex) -> bool {
        self.reentered[function] && self.function_kinds[function] == FunctionKind::Instrumented
    }

    /// Whether an export is replaced by a thunk, to save the frame that its tail calls do not.
    pub fn has_export_thunk(&self, function: FuncIndex) -> bool {
        self.is_reentered(function)
            && self.has_tail_call[function]
            && !self.indirect.address_taken[function]
    }

    /// Whether each call of an import checks that it starts no unwinding. A shim does that itself.
    pub fn is_checked_import(&self, function: FuncIndex) -> bool {
        !self.conventions.has_shim
            && !self.options.lists.unchecked
            && self.function_kinds[function] == FunctionKind::Plain
            && self.module.function_imports.get(function).is_some_and(|(from, _)| !is_builtin(from))
    }

    /// Whether the host or another instance can get hold of a function.
    pub fn escapes(&self, function: FuncIndex) -> bool {
        let IndirectCalls { exported, address_taken, foreign_refs, .. } = &self.indirect;
        exported[function] || address_taken[function] && *foreign_refs
    }
}
