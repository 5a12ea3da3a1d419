//! Adds calls to imports, the *probes*, to any module without changing what it computes.
//!
//! A probe has the type `[T* i32] -> [T*]`. It takes some operands and a number that tells its
//! call suspend points apart, and the host gives the operands back. So the module's own values travel
//! through a suspension as results, while the rest of its operands wait underneath.

use anyhow::Result;
use fastrand::Rng;
use std::collections::VecDeque;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder, utils};
use wasm_encoder::{CodeSection, EntityType, ImportSection, Module, SectionId, TypeSection};
use wasmparser::{
    FuncValidator, FunctionBody, Operator, Parser, ValType, ValidPayload, Validator,
    ValidatorResources, WasmFeatures,
};

/// The module name under which probes are imported.
pub const PROBES: &str = "probes";

/// Where probes go, as chances from 0 to 1.
#[derive(Clone, Copy)]
pub struct Density {
    /// At the entry of a function, after a call, and where a block, loop or handler starts or ends.
    pub at_edges: f32,
    /// After any other instruction.
    pub elsewhere: f32,
}

impl Density {
    /// At every edge, and under operands now and then.
    pub const THROUGHOUT: Self = Self { at_edges: 1.0, elsewhere: 0.25 };
}

/// Adds probes to a valid module.
pub fn inject(wasm: &[u8], density: Density, seed: u64) -> Result<Vec<u8>> {
    let mut planner = Planner { density, rng: Rng::with_seed(seed), probes: Vec::new() };
    let mut validator = Validator::new_with_features(WasmFeatures::all());
    let mut plans = VecDeque::new();
    let mut counts = (0, 0);
    for payload in Parser::new(0).parse_all(wasm) {
        match validator.payload(&payload?)? {
            ValidPayload::Func(function, body) => {
                plans.push_back(planner.plan(function.into_validator(Default::default()), &body)?);
            }
            ValidPayload::End(types) => {
                let types = types.as_ref();
                counts = (types.core_type_count_in_module(), types.function_count());
            }
            _ => {}
        }
    }
    let mut injector = Injector {
        first_type: counts.0,
        first_function: counts.1 - plans.len() as u32,
        probes: planner.probes,
        plans,
    };
    let mut module = Module::new();
    injector.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

/// One added call.
struct ProbePoint {
    /// The offset of the instruction that it precedes.
    offset: u64,
    /// A local that is read for the call and dropped afterwards, which makes it live.
    local: Option<u32>,
    probe: u32,
}

struct Planner {
    density: Density,
    rng: Rng,
    /// The operands that each probe passes through.
    probes: Vec<Vec<ValType>>,
}

impl Planner {
    fn plan(
        &mut self,
        mut validator: FuncValidator<ValidatorResources>,
        body: &FunctionBody,
    ) -> Result<Vec<ProbePoint>> {
        validator.read_locals(&mut body.get_binary_reader())?;
        let mut sites = Vec::new();
        let mut chance = self.density.at_edges;
        for entry in body.get_operators_reader()?.into_iter_with_offsets() {
            let (operator, offset) = entry?;
            if self.rng.f32() < chance {
                sites.push(self.site(&validator, offset));
            }
            validator.op(offset, &operator)?;
            chance =
                if is_edge(&operator) { self.density.at_edges } else { self.density.elsewhere };
        }
        Ok(sites)
    }

    fn site(&mut self, validator: &FuncValidator<ValidatorResources>, offset: u64) -> ProbePoint {
        let floor = validator.get_control_frame(0).map_or(0, |frame| frame.height);
        let in_reach = validator.operand_stack_height() as usize - floor;
        let mut types: Vec<ValType> = (0..in_reach.min(self.rng.usize(..3)))
            .map_while(|depth| validator.get_operand_type(depth)?.filter(is_abstract))
            .collect();
        types.reverse();

        let index = self.rng.u32(..=2 * validator.len_locals());
        let local_type =
            validator.get_local_type(index).filter(|ty| is_abstract(ty) && ty.is_defaultable());
        types.extend(local_type);

        let probe = self.probes.iter().position(|known| *known == types).unwrap_or_else(|| {
            self.probes.push(types);
            self.probes.len() - 1
        });
        ProbePoint { offset, local: local_type.map(|_| index), probe: probe as u32 }
    }
}

/// The validator renumbers concrete types, so only the others can go into a probe's signature.
fn is_abstract(ty: &ValType) -> bool {
    ty.as_reference_type().is_none_or(|reference| !reference.is_concrete_type_ref())
}

fn is_edge(operator: &Operator) -> bool {
    use Operator::*;
    let calls = matches!(operator, Call { .. } | CallIndirect { .. } | CallRef { .. });
    let opens = matches!(operator, Loop { .. } | If { .. } | Try { .. } | TryTable { .. });
    calls || opens || matches!(operator, Else | Catch { .. } | CatchAll | Delegate { .. } | End)
}

struct Injector {
    /// The indices of the first probe's type and function.
    first_type: u32,
    first_function: u32,
    probes: Vec<Vec<ValType>>,
    /// The suspend points of the functions still to write.
    plans: VecDeque<Vec<ProbePoint>>,
}

type Reencoded<T = ()> = Result<T, reencode::Error>;

impl Injector {
    fn add_types(&self, section: &mut TypeSection) -> Reencoded {
        for probe in &self.probes {
            let results = RoundtripReencoder.val_types(probe.clone())?;
            let params = [&results[..], &[wasm_encoder::ValType::I32]].concat();
            section.ty().function(params, results);
        }
        Ok(())
    }

    fn add_imports(&self, section: &mut ImportSection) {
        for probe in 0..self.probes.len() as u32 {
            let ty = EntityType::Function(self.first_type + probe);
            section.import(PROBES, &probe.to_string(), ty);
        }
    }
}

impl Reencode for Injector {
    type Error = std::convert::Infallible;

    fn function_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(if index < self.first_function { index } else { index + self.probes.len() as u32 })
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader,
    ) -> Reencoded {
        utils::parse_type_section(self, types, section)?;
        self.add_types(types)
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader,
    ) -> Reencoded {
        utils::parse_import_section(self, imports, section)?;
        self.add_imports(imports);
        Ok(())
    }

    /// A module with code has types, but it may lack an import section.
    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Reencoded {
        if after == Some(SectionId::Type) && before == Some(SectionId::Function) {
            let mut imports = ImportSection::new();
            self.add_imports(&mut imports);
            module.section(&imports);
        }
        Ok(())
    }

    /// Their indices and offsets would be stale.
    fn parse_custom_section(
        &mut self,
        _: &mut Module,
        _: wasmparser::CustomSectionReader,
    ) -> Reencoded {
        Ok(())
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody) -> Reencoded {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        let mut sites = self.plans.pop_front().unwrap_or_default().into_iter().peekable();
        for entry in body.get_operators_reader()?.into_iter_with_offsets() {
            let (operator, offset) = entry?;
            if let Some(site) = sites.next_if(|site| site.offset == offset) {
                let mut sink = function.instructions();
                if let Some(local) = site.local {
                    sink.local_get(local);
                }
                sink.i32_const(offset as i32).call(self.first_function + site.probe);
                if site.local.is_some() {
                    sink.drop();
                }
            }
            function.instruction(&self.instruction(operator)?);
        }
        code.function(&function);
        Ok(())
    }
}
