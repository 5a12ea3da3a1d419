//! Validates each function, and notes on the way what the analysis needs to know.

pub(crate) mod operand_types;
pub(crate) mod return_paths;
pub(crate) mod summary;

use std::sync::Mutex;

use wasmparser::{FuncValidatorAllocations, ValType};

use crate::error::{Error, Result};
use crate::input::instr::{CallTarget, Immediates, Instr};
use crate::input::module::Module;
use crate::input::validation::Validation;
use crate::input::{instr, opcode};
use crate::scan::operand_types::OperandTypeRecorder;
use crate::scan::return_paths::{ReturnPath, ReturnPathFinder};
use crate::scan::summary::{Effect, FunctionSummary, ModuleSummary, UsedFeatures};
use crate::util::index::{FuncIndex, IndexVec, index_vec};
use crate::util::parallel::Workers;

#[derive(Default)]
struct Scratch {
    allocations: FuncValidatorAllocations,
    calls: Vec<(CallTarget, ReturnPath)>,
    return_paths: ReturnPathFinder,
    recorder: OperandTypeRecorder,
    effects: Vec<Effect>,
}

/// The summaries of imports are empty.
pub(crate) fn scan_module(
    module: &Module,
    validation: Validation,
    workers: &Workers,
) -> Result<(ModuleSummary, IndexVec<FuncIndex, FunctionSummary>)> {
    let mut functions = workers.map(0.0..0.2, |scratch, function| {
        scan_function(module, &validation, function, scratch).map_err(|error| {
            Error::invalid(format_args!(
                "{}: {error}",
                crate::input::names::describe_function(module, function)
            ))
        })
    })?;
    let import = |_| FunctionSummary { returns: true, ..FunctionSummary::default() };
    functions.reserve_exact(module.imported.functions as usize);
    functions.splice(0..0, module.imported_functions().map(import));
    let functions = IndexVec::from_vec(functions);

    let mut uses = UsedFeatures::default();
    let (mut addresses, mut written) = (Vec::new(), index_vec![false; module.tables.len()]);
    for summary in &functions {
        uses.legacy_try |= summary.uses.legacy_try;
        uses.catch_all |= summary.uses.catch_all;
        uses.rethrow |= summary.uses.rethrow;
        uses.try_table |= summary.uses.try_table;
        uses.tail_call |= summary.uses.tail_call;
        uses.memory_size |= summary.uses.memory_size;
        uses.memory_grow |= summary.uses.memory_grow;
        uses.converts_extern |= summary.uses.converts_extern;
        uses.reference_types |= summary.uses.reference_types;
        for effect in &summary.effects {
            match *effect {
                Effect::TakesAddress(function) => addresses.push(function),
                Effect::WritesTable(table) => written[table] = true,
                Effect::WritesGlobal(_) => {}
            }
        }
    }
    uses.reference_types |= declares_reference_types(module);
    Ok((ModuleSummary { uses, addresses, written }, functions))
}

fn declares_reference_types(module: &Module) -> bool {
    let signatures = module.functions.iter().map(|&ty| module.func_type(ty));
    let value_types = signatures.flat_map(|ty| ty.params().iter().chain(ty.results()));
    let mut value_types = value_types.chain(module.globals.iter().map(|ty| &ty.content_type));
    module.tables.len() > 1 || module.has_gc_types || value_types.any(ValType::is_reference_type)
}

fn scan_function(
    module: &Module,
    validation: &Validation,
    function: FuncIndex,
    scratch: &mut Scratch,
) -> wasmparser::Result<FunctionSummary> {
    let Scratch { allocations, calls, return_paths, recorder, effects } = scratch;
    let ty = module.functions[function];
    let mut validator = validation.validator(function, ty, std::mem::take(allocations));
    let mut reader = module.body(function).get_binary_reader();
    validator.read_locals(&mut reader)?;

    let (mut uses, mut returns) = (UsedFeatures::default(), false);
    let (first, mut previous) = (reader.original_position() as u32, 0);
    while !reader.eof() {
        let start = reader.original_position();
        let bytes = &module.bytes[start as usize..];
        let arity = match instr::has_known_arity(bytes[0]) {
            true => None,
            false => {
                let operator = reader.peek_operator(&validator.visitor(start))?;
                operator.operator_arity(&validator)
            }
        };
        reader.visit_operator(&mut validator.visitor(start))??;
        // Only dead code has operands of unknown type.
        let operand = |depth| validator.get_operand_type(depth).flatten().unwrap_or(ValType::I32);
        recorder.record((reader.original_position() - start) as usize, arity, operand);
        let previous = std::mem::replace(&mut previous, start as usize);
        // Locals, memory accesses, constants and arithmetic: most code, and nothing to note.
        if matches!(bytes[0], opcode::LOCAL_GET..=opcode::LOCAL_TEE | opcode::I32_LOAD..=opcode::I64_STORE32 | opcode::I32_CONST..opcode::REF_NULL)
        {
            continue;
        }
        let height = validator.control_stack_height();
        let instr = instr::read(bytes);
        return_paths.step(start as u32, instr);
        match instr {
            Instr::TailCall(_) => (uses.tail_call, returns) = (true, true),
            Instr::RefFunc(function) => {
                effects.push(Effect::TakesAddress(function));
            }
            Instr::Catch(_) => uses.catch_all |= bytes[0] == opcode::CATCH_ALL,
            Instr::TryTable(_) => {
                uses.try_table = true;
                returns |= instr::read_clauses(bytes).1.any(|clause| clause.depth + 2 == height);
            }
            Instr::Try(_) => uses.legacy_try = true,
            Instr::Rethrow(_) => uses.rethrow = true,
            Instr::Return => returns = true,
            Instr::Br(depth) | Instr::BrIf(depth) => returns |= depth + 1 == height,
            Instr::BrTable(..) => returns |= instr::read_br_table(bytes).any(|d| d + 1 == height),
            Instr::End(_) if height == 0 => {
                let last = || instr::read(&module.bytes[previous..]);
                returns |= previous == 0
                    || !matches!(last(), Instr::Unreachable | Instr::Throw(_) | Instr::ThrowRef);
            }
            Instr::TableWrite(table) => {
                // These two belong to the bulk memory feature.
                let bulk_opcodes = [opcode::misc::TABLE_INIT, opcode::misc::TABLE_COPY];
                uses.reference_types |= bytes[0] == opcode::TABLE_SET
                    || !bulk_opcodes.contains(&Immediates::of(bytes).read_index());
                effects.push(Effect::WritesTable(table));
            }
            Instr::GlobalSet(global) if effects.last() != Some(&Effect::WritesGlobal(global)) => {
                effects.push(Effect::WritesGlobal(global));
            }
            Instr::Plain => record_plain_instr(bytes, &mut uses),
            _ => {}
        }
    }
    reader.finish_expression(&validator.visitor(reader.original_position()))?;
    *allocations = validator.into_allocations();

    return_paths
        .finish(module.bytes, returns, |target, return_path| calls.push((target, return_path)));
    calls.sort_by_key(|&(target, return_path)| {
        let callee = match target {
            CallTarget::Function(function) => function.raw() << 1,
            CallTarget::Table { ty, .. } | CallTarget::Ref { ty } => ty.raw() << 1 | 1,
        };
        (return_path as u32) << 30 | callee
    });
    calls.dedup();
    let count = |return_path| calls.iter().filter(|call| call.1 == return_path).count() as u32;
    Ok(FunctionSummary {
        return_path_counts: [ReturnPath::ViaHandler, ReturnPath::Normal].map(count),
        calls: calls.drain(..).map(|(target, _)| target).collect(),
        effects: effects.drain(..).collect(),
        operand_types: Mutex::new(recorder.finish(first, |ty| validation.localize(ty))),
        returns,
        uses,
    })
}

fn record_plain_instr(bytes: &[u8], uses: &mut UsedFeatures) {
    let mut immediates = Immediates::of(bytes);
    match bytes[0] {
        opcode::TABLE_GET | opcode::REF_NULL => uses.reference_types = true,
        opcode::MEMORY_SIZE => uses.memory_size = true,
        opcode::MEMORY_GROW => uses.memory_grow = true,
        opcode::GC_PREFIX => {
            uses.converts_extern |= matches!(
                immediates.read_index(),
                opcode::gc::ANY_CONVERT_EXTERN | opcode::gc::EXTERN_CONVERT_ANY
            )
        }
        _ => {}
    }
}
