//! Names for what code refers to, before the linker has numbered it.

use wasmparser::{RefType, ValType};

use crate::abi::{Intrinsic, Word};
use crate::util::index::{CallClassId, FuncIndex, GlobalIndex, TableIndex, TagIndex, TypeIndex};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Func(Func),
    Global(Global),
    Table(Table),
    Tag(Tag),
    /// Written as a signed number, as block types and heap types are.
    SignedType(Type),
    Type(Type),
    /// The resume id of the current function, or of its resume clone.
    ResumeId,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Func {
    Input(FuncIndex),
    ResumeClone(FuncIndex),
    Helper(Helper),
}

/// A list of results: those of a function type, or else one `i32` or none.
pub(crate) type Results = Option<TypeIndex>;

/// A function of the runtime. Each ABI defines or imports those that are used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Helper {
    /// `[word*] -> []`: adds words to the frame being saved.
    Save(Word, u8),
    /// `[suspend_index, i32*, resume_id] -> [cursor]`: adds the last words and ends the frame.
    Frame(u8),
    /// `[suspend_index, cursor, i32*, resume_id] -> [cursor]`: saves a whole frame.
    WholeFrame(u8),
    /// `[cursor] -> [i32*, next_header]`: starts to resume a frame, with its last words.
    RestoreFrame(u8),
    /// `[] -> [word*]`: takes the last words off the frame being resumed.
    Restore(Word, u8),
    /// `[ref] -> [handle]`, for a nullable type.
    SaveRef(RefType),
    /// `[handle] -> [ref]`.
    RestoreRef(RefType),
    /// `[i64, i64] -> [v128]`.
    Join,
    /// `[] -> [result*, suspend index]`: ends a resumption with the results of the call that
    /// suspended.
    FinishResume(Results),
    /// `[result*] -> []`: passes the results of this function type to the next `FinishResume`.
    StoreResults(TypeIndex),
    /// Runs saved frames.
    Dispatcher,
    /// `[resume id] -> [result*]`: resumes a function whose id is in this half-open range.
    Group(u32, u32),
    /// `[] -> [ref]`: some value of a non-nullable type.
    Dummy(RefType),
    /// Something for a dummy function reference to point at.
    Stub(Option<TypeIndex>),
    /// Calls an import, or another function that starts unwinding.
    ImportThunk(FuncIndex),
    /// Makes an indirect call that can meet a foreign function.
    CallGuard {
        class: CallClassId,
        ready: bool,
        tail: bool,
    },
    /// `[payload*] -> []`: saves a caught legacy exception.
    SaveException(Tag),
    /// Throws it again, by way of the helper for its tag.
    ThrowSaved,
    Throw(Tag),
    /// The same for an exception of no known tag. It traps unless the host threw it.
    SaveUnknownException,
    /// `[function] -> []`: fails, since a function that was left out is being unwound.
    Excluded,
    Trap(Trap),
    /// The rest belong to one ABI.
    GuardSlowPath {
        class: CallClassId,
        ready: bool,
        tail: bool,
    },
    Intrinsic(Intrinsic),
    Asyncify(AsyncifyHelper),
    Shim(Shim),
    ShimHelper(ShimHelper),
    Service(Service),
}

/// The helpers of Binaryen's ABI.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum AsyncifyHelper {
    /// `[word*] -> []`: pushes words to the buffer.
    SaveWords(WordCounts),
    /// `[suspend index, word*, resume id] -> []`: pushes words, then the frame's header.
    CloseFrame(WordCounts),
    /// `[] -> [word]`: pops words. All but the first are left in [`Global::Transfer`].
    RestoreWords(WordCounts),
    /// `[resume id] -> []`: pops the header of a function that has this many resume ids.
    Enter { page_count: u32 },
    /// `[position, suspend index] -> [i32]`: the dispatcher's arms for one range of resume ids.
    DispatchChunk(u32),
    /// `[] -> [result*]`: calls the dispatcher for a callee of this function type.
    DispatchWithResults(TypeIndex),
    /// Calls a suspend root for a caller with inline frame code. Saves the arguments, but no header.
    DirectThunk(FuncIndex),
    /// Calls an import that must not start an unwinding.
    CheckedImport(FuncIndex),
    /// `[ref] -> []`: pushes a handle to the buffer.
    SaveRef(RefType),
    /// `[] -> [ref]`: pops a handle.
    RestoreRef { ty: RefType, is_optional: bool },
    /// `[] -> [index]`: finds a free entry in a table of saved references.
    ReserveRef(RefType),
    /// `[index, bit count] -> [i64]`: reads a number from such a table.
    ReadBits(RefType),
    /// `[index, i64, ref] -> []`: writes or erases one.
    WriteBits(RefType),
}

/// A run of `i64` words followed by `i32` words.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct WordCounts {
    pub wide: u8,
    pub narrow: u8,
}

impl WordCounts {
    pub fn add(self, word: Word, count: u8) -> Self {
        match word {
            Word::I64 => Self { wide: self.wide + count, ..self },
            Word::I32 => Self { narrow: self.narrow + count, ..self },
        }
    }

    pub fn bytes(self) -> u32 {
        u32::from(self.wide) * 8 + u32::from(self.narrow) * 4
    }

    /// Each word with its offset in bytes.
    pub fn iter_offsets(self) -> impl Iterator<Item = (Word, u32)> {
        let wide_count = u32::from(self.wide);
        let wide = (0..wide_count).map(|index| (Word::I64, index * 8));
        wide.chain(
            (0..self.narrow.into()).map(move |index: u32| (Word::I32, wide_count * 8 + index * 4)),
        )
    }
}

/// A function whose name says why it traps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Trap {
    BufferFull,
    Excluded,
    NoDummy,
    ReplacedCallee,
    StaleReference,
    TooManyReferences,
    UnknownException,
    UnlistedImport,
    WrongEntry,
}

/// What the default ABI imports besides the helpers above; see `docs/interface.md`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Shim {
    ClassifyImport,
    ClassifyCallee,
    SwitchInstance,
    /// `resume_value` without results.
    ThrowIfFailed,
    ResumeValue(Results),
    SaveThrown,
    ThrowSaved,
    ThrowException,
    Extern,
    Fail,
}

/// A function that only the default ABI defines.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum ShimHelper {
    Init,
    GetResult(TypeIndex),
    GetDummy(FuncIndex),
    Throw,
    TakeException,
    EnterImport,
    LeaveCallee,
    JoinUnwinding,
    BeginUnwinding,
    LookUpSlot(TableIndex),
    FindOwnSlots(TableIndex),
    EnterStack,
    LeaveStack,
    SwitchStack,
    AllocateStack,
    FailStackOverflow,
}

/// A function of the companion other than a frame helper, in the order of its `services` table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Service {
    Reserve,
    Commit,
    Open,
    FindCallee,
    CacheCallee,
    AcquireStack,
    AddStack,
    EnterStack,
    LeaveStack,
    NextRange,
}

impl Service {
    pub const NAMES: [&str; 10] = [
        "reserve",
        "commit",
        "open",
        "find_callee",
        "cache_callee",
        "acquire_stack",
        "add_stack",
        "enter_stack",
        "leave_stack",
        "next_range",
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Global {
    /// The suspend index being resumed, plus one. Under Binaryen's ABI, 0 until a frame has been
    /// popped.
    SuspendIndex,
    /// Carries the n-th value of a type from a resume clone to its ramp function.
    OsrValue(ValType, u16),
    Dummy(RefType),
    /// The default ABI's.
    Id,
    FromHost,
    /// The `i32` result that the frame being resumed gets.
    Value,
    NextHeader,
    /// The barrier while this import is called.
    ImportKind(FuncIndex),
    /// The `version` for which the next two hold.
    TableVersion(TableIndex),
    OwnSlotCount(TableIndex),
    LookupCount(TableIndex),
    /// The highest C stack pointer that a resumed frame has returned with in this activation.
    HighestStackPointer(ValType),
    /// The bottom of the separate C stack in use, or 0.
    StackLimit(ValType),
    /// The value that a limit global of the input has on the shared C stack.
    SharedStackBound(GlobalIndex, ValType),
    StackCount,
    Thrown,
    /// Binaryen's ABI's.
    Lane(u16),
    /// The value at a position among several results of a helper or of a resumed function.
    Transfer(ValType, u16),
    /// The suspend index of the function that the dispatcher has returned to.
    CallerIndex,
    LastFrame(ValType),
    Serial,
    Cursor(RefType),
    SavedRefCount(RefType),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Table {
    /// Exposes the escaping functions to the shim.
    EscapingFunctions,
    /// Where the companion puts its functions, for a module with its own frame memory.
    Services,
    /// Saved references, under Binaryen's ABI.
    SavedRefs(RefType),
    /// One slot, through which a guard calls a saved function reference.
    Callee,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Tag {
    Input(TagIndex),
    /// The host's own exceptions.
    Host,
    /// Stands in for an exception whose contents no longer matter.
    Placeholder,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Input(TypeIndex),
    /// That of a class of indirect calls, with the callee as one more parameter.
    Guard(CallClassId),
    /// `[] -> params` of a function type.
    Params(TypeIndex),
    /// `[] -> results` of a function type.
    Results(TypeIndex),
    Service(Service),
    EmptyStruct,
    ByteArray,
}

impl From<Helper> for Func {
    fn from(helper: Helper) -> Self {
        Self::Helper(helper)
    }
}

impl From<AsyncifyHelper> for Func {
    fn from(helper: AsyncifyHelper) -> Self {
        Self::Helper(Helper::Asyncify(helper))
    }
}

impl From<Shim> for Func {
    fn from(shim: Shim) -> Self {
        Self::Helper(Helper::Shim(shim))
    }
}

impl From<ShimHelper> for Func {
    fn from(helper: ShimHelper) -> Self {
        Self::Helper(Helper::ShimHelper(helper))
    }
}

impl From<Trap> for Func {
    fn from(trap: Trap) -> Self {
        Self::Helper(Helper::Trap(trap))
    }
}
