//! The tuning constants of the rewriter. Any value gives correct output.
//!
//! Sizes are those of the corpus's SQLite and QuickJS, transformed with the default options, relative
//! to the values here. Compile times are CPU time in V8's optimising compiler.

/// How many dead values a save block may save, summed over its suspend points, before it is split.
/// 0 makes the output 4.2% and 4.6% larger; no limit makes it only 0.7% smaller.
pub(crate) const MAX_DEAD_SAVES: u32 = 48;
/// The same under `--optimize speed`, where size matters less. Not measured on its own.
pub(crate) const MAX_DEAD_SAVES_IF_SPLIT: u32 = 8;
/// Engines inline a function of up to about this many bytes, and its dead values then take room in
/// the native frame of its caller.
pub(crate) const SMALL_FUNCTION_BYTES: usize = 400;
/// [`MAX_DEAD_SAVES`] for such a function. The lower limit costs 1.0% and 1.7% in size.
pub(crate) const MAX_DEAD_SAVES_IF_SMALL: u32 = 4;
/// The most set members to visit for one save tree, after which its blocks are no longer split. It
/// only bounds the time for extreme functions.
pub(crate) const SAVE_TREE_BUDGET: usize = 1 << 24;

/// How many `end`s and branches to follow from a call in search of the function's end. 0 makes the
/// output 1.4% and 1.2% larger; 1,000 changes nothing.
pub(crate) const MAX_TAIL_POSITION_STEPS: usize = 32;

/// How many spill locals are searched for a free one. Beyond that, each stack depth has its own.
/// 1,000 changes nothing.
pub(crate) const MAX_SHARED_SPILL_LOCALS: usize = 16;

/// After this many iterations the loop headers are widened. 100 changes nothing.
pub(crate) const MAX_LIVENESS_ITERATIONS: usize = 6;
/// The most 64-bit words that the live sets of one function may take. Like the next constant, it only
/// bounds the cost of extreme functions.
pub(crate) const LIVENESS_MEMORY_BUDGET: usize = 1 << 22;
/// The most words that one iteration may touch.
pub(crate) const LIVENESS_TIME_BUDGET: usize = 1 << 26;

/// A function is split for a loop with this many phis. Splitting makes the output 7.2% and 2.7%
/// larger.
pub(crate) const MIN_PHIS_TO_SPLIT: u32 = 400;
/// The loop must also have a `br_table` this wide, since otherwise a loop that large is seldom hot.
/// Without this condition the output is 8.5% and 4.8% larger.
pub(crate) const MIN_BR_TABLE_TARGETS_TO_SPLIT: u32 = 64;
/// A bound, since each OSR entry costs a test at the headers of the loops around it.
pub(crate) const MAX_OSR_ENTRIES: usize = 8;
/// A bound, since each value of an OSR entry takes a global.
pub(crate) const MAX_OSR_VALUES: u32 = 1_000;

/// How many phis a secondary dispatch point must eliminate, to make up for its test and its bytes.
/// Without these points, compiling takes about 5% longer and the output is 0.7% and 0.5% larger.
/// 8 gives up to 0.2% larger output.
pub(crate) const SECONDARY_DISPATCH_COST: u32 = 24;
/// How many candidates one point may cover. 16 makes the output 0.4% and 0.3% larger.
pub(crate) const MAX_DISPATCH_CANDIDATES: usize = 96;
/// How many words of live sets are read to evaluate one point. It bounds the time for functions with
/// many locals.
pub(crate) const MAX_DISPATCH_SET_WORDS: usize = 4 * MAX_DISPATCH_CANDIDATES;
/// Functions with fewer suspend points skip the pass, as they seldom have enough phis.
pub(crate) const MIN_SUSPEND_POINTS_FOR_SECONDARY_DISPATCH: usize = 5;

/// How many suspend indices an `i32.const` encodes in one byte.
pub(crate) const ONE_BYTE_SUSPEND_INDICES: usize = 64;
/// The size of one comparison and branch, and of a `br_table` without its targets. Never choosing
/// the table makes the output 0.05% larger.
pub(crate) const COMPARE_AND_BRANCH_BYTES: u32 = 7;

/// Up to this many suspend points, a resume point clears the state and takes its value itself.
pub(crate) const MAX_SUSPEND_POINTS_TO_INLINE_RESUME: usize = 2;
