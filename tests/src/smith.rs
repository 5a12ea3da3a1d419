//! Generates modules with wasm-smith, which knows every instruction.

use crate::inject::{Density, inject};
use crate::random::RandomSource;
use anyhow::Result;
use arbitrary::Arbitrary;
use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{ImportSection, Instruction, MemoryType, Module};
use wasm_smith::Config;
use wasmparser::{ImportSectionReader, Operator, Parser};

/// Any valid module of Wasm 3.0, threads and wide arithmetic, with a random subset of those
/// features. It need not link or end.
pub fn generate_any_module(random: &mut RandomSource) -> Result<Vec<u8>> {
    let config = Config {
        shared_everything_threads_enabled: false,
        custom_descriptors_enabled: false,
        acquire_release_atomics_enabled: false,
        multibyte_array_access_enabled: false,
        compact_imports_enabled: false,
        allow_invalid_funcs: false,
        min_types: 2,
        min_funcs: 1,
        max_funcs: 8,
        max_types: 12,
        max_imports: 8,
        max_instructions: 300,
        ..Config::arbitrary(&mut random.0)?
    };
    Ok(generate(random, &config)?.to_bytes())
}

/// wasm-smith gives up when its first choices leave no way to meet a minimum, so try again.
fn generate(random: &mut RandomSource, config: &Config) -> Result<wasm_smith::Module> {
    loop {
        let unused = random.0.len();
        match wasm_smith::Module::new(config.clone(), &mut random.0) {
            Err(_) if random.0.len() < unused => {}
            module => return Ok(module?),
        }
    }
}

/// A module with probes that ends and exports all its state. It grows with `steps`.
pub fn generate_runnable_module(random: &mut RandomSource, steps: usize) -> Result<Vec<u8>> {
    let few = 1 + steps / 6;
    let config = Config {
        min_types: 2,
        max_types: 2 + few,
        min_funcs: 1,
        max_funcs: 1 + few,
        max_imports: few,
        max_globals: 1 + few,
        max_tags: few,
        max_tables: 2,
        min_memories: 1,
        max_memories: random.between(1, 2),
        max_data_segments: random.below(2),
        max_element_segments: random.below(3),
        max_elements: 8,
        max_instructions: 8 * steps,
        max_memory32_bytes: 2 << 16,
        max_memory64_bytes: 2 << 16,
        max_table_elements: 16,
        memory_max_size_required: true,
        table_max_size_required: true,
        const_expr_fuel: 4,
        limit_arrays_in_const_exprs: true,
        export_everything: true,
        // wasm-smith can rule out traps only without these two.
        gc_enabled: random.one_in(2),
        exceptions_enabled: random.one_in(2),
        threads_enabled: random.one_in(4),
        ..Config::default()
    };
    let disallow_traps = !config.gc_enabled && !config.exceptions_enabled;
    let mut module = generate(random, &Config { disallow_traps, ..config })?;
    module.ensure_termination(60)?;
    let mut tamed = Module::new();
    Sanitizer.parse_core_module(&mut tamed, Parser::new(0), &module.to_bytes())?;
    let density = random.pick(&[(0.5, 0.05), (0.2, 0.1), (1.0, 0.0)]);
    let density = Density { at_edges: density.0, elsewhere: density.1 };
    inject(&tamed.finish(), density, random.bits().into())
}

/// Gives imports distinct names, so that they link, and memories a page for Binaryen's buffer.
/// Removes waits, which might never end.
struct Sanitizer;

impl Reencode for Sanitizer {
    type Error = std::convert::Infallible;

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: ImportSectionReader,
    ) -> Result<(), reencode::Error> {
        for (index, import) in section.into_imports().enumerate() {
            imports.import("env", &index.to_string(), self.entity_type(import?.ty)?);
        }
        Ok(())
    }

    fn memory_type(&mut self, ty: wasmparser::MemoryType) -> Result<MemoryType, reencode::Error> {
        let (initial, maximum) = (ty.initial.max(1), ty.maximum.map(|pages| pages.max(1)));
        Ok(utils::memory_type(self, wasmparser::MemoryType { initial, maximum, ..ty }))
    }

    fn instruction<'a>(&mut self, op: Operator<'a>) -> Result<Instruction<'a>, reencode::Error> {
        match op {
            Operator::MemoryAtomicWait32 { .. } | Operator::MemoryAtomicWait64 { .. } => {
                Ok(Instruction::Unreachable)
            }
            _ => utils::instruction(self, op),
        }
    }
}
