//! The main property: suspending anywhere changes nothing that a host can see.

use crate::properties::{self, VARIANTS};
use crate::random::RandomSource;
use crate::run::asyncify::Asyncify;
use crate::run::host::{Host, Schedule};
use crate::run::stepwise::Stepwise;
use crate::run::{Driver, Plain, Subject, run};
use crate::smith;
use crate::structured::{self, Profile};
use anyhow::{Context, Result, bail};
use fastrand::Rng;
use std::fmt;
use wasm_suspend::{Abi, Optimize, Options};
use wasmparser::{ExternalKind, Parser, Payload, TypeRef};

const EMPTY_SOURCE_MAP: &str = r#"{"version":3,"sources":[],"names":[],"mappings":""}"#;

/// A module, and the seed of everything else: the host's responses, the schedule, the options.
#[derive(Clone)]
pub struct Case {
    /// The original module.
    pub wasm: Vec<u8>,
    /// The seed.
    pub seed: u64,
}

/// Where modules come from.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Source {
    /// wasm-smith, with probes.
    Smith,
    /// The generator of structured programs.
    Structured,
}

/// What has been checked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    /// Modules.
    pub modules: u64,
    /// Modules that suspended at least once.
    pub suspending: u64,
    /// Suspensions.
    pub suspensions: u64,
    /// Modules that suspended and have a split function.
    pub split_count: u64,
}

impl std::ops::AddAssign for Statistics {
    fn add_assign(&mut self, other: Self) {
        self.modules += other.modules;
        self.suspending += other.suspending;
        self.suspensions += other.suspensions;
        self.split_count += other.split_count;
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { modules, suspending, suspensions, split_count } = self;
        write!(
            f,
            "{modules} modules, of which {suspending} suspended, {suspensions} times in all"
        )?;
        write!(f, "; {split_count} of those have a split function")
    }
}

impl Case {
    /// Generates a case whose functions have about `steps` steps.
    pub fn generate(random: &mut RandomSource, source: Source, steps: usize) -> Result<Self> {
        match source {
            Source::Smith => {
                let seed = random.bits().into();
                Ok(Self { wasm: smith::generate_runnable_module(random, steps)?, seed })
            }
            Source::Structured => {
                let profile = Profile::pick(random, steps);
                Self::structured(random, profile)
            }
        }
    }

    /// Generates a structured program.
    pub fn structured(random: &mut RandomSource, profile: Profile) -> Result<Self> {
        let seed = random.bits().into();
        Ok(Self { wasm: wat::parse_str(structured::generate(random, profile))?, seed })
    }

    /// The options for a variant. One seed in three lets only some imports suspend.
    pub fn options(&self, variant: (Abi, Optimize)) -> Result<Options> {
        let mut options = properties::options(variant);
        let mut rng = Rng::with_seed(self.seed);
        let choose = rng.u8(..3) == 0;
        options.imports = choose.then(Vec::new);
        options.open_tables = rng.u8(..4) == 0;
        // Instrumenting more than is needed, or tracking offsets, takes other paths to the same end.
        let add_all = rng.u8(..8) == 0;
        options.source_map = (rng.u8(..4) == 0).then(|| EMPTY_SOURCE_MAP.into());
        // The two modes get opposite frame forms, so that a check of every variant runs both.
        options.multi_memory =
            variant.0 == Abi::Suspender && (self.seed & 4 == 0) == (variant.1 == Optimize::Speed);
        for payload in Parser::new(0).parse_all(&self.wasm) {
            match payload? {
                Payload::ImportSection(imports) if choose => {
                    for import in imports.into_imports() {
                        let import = import?;
                        if matches!(import.ty, TypeRef::Func(_)) && rng.u8(..3) != 0 {
                            options.exact_imports.push((import.module.into(), import.name.into()));
                        }
                    }
                }
                Payload::ExportSection(exports) if variant.0 == Abi::Asyncify => {
                    let mut exports = exports.into_iter().flatten();
                    let memory = exports.find(|export| export.kind == ExternalKind::Memory);
                    options.asyncify.memory = memory.map(|export| export.name.into());
                }
                Payload::CodeSectionStart { count: 1.., .. } if add_all => {
                    options.lists.add = vec!["*".into()];
                }
                _ => {}
            }
        }
        Ok(options)
    }

    /// Checks every variant.
    pub fn check(&self) -> Result<Statistics> {
        self.check_variants(&VARIANTS)
    }

    /// Checks the variant that the seed picks.
    pub fn check_one(&self) -> Result<Statistics> {
        self.check_variants(&[VARIANTS[self.seed as usize % VARIANTS.len()]])
    }

    fn check_variants(&self, variants: &[(Abi, Optimize)]) -> Result<Statistics> {
        let mut statistics = Statistics { modules: 1, ..Statistics::default() };
        let Some(original) = Original::run(self)? else { return Ok(statistics) };
        for &variant in variants {
            let mut check = || {
                let output = properties::transform_and_check(&self.wasm, &self.options(variant)?)?;
                let count = original.compare(&output.wasm, variant.0, output.report.imports)?;

                let is_split = variant.1 == Optimize::Balanced && output.report.twins > 0;
                statistics.suspensions += count;
                statistics.suspending |= u64::from(count > 0);
                statistics.split_count |= u64::from(count > 0 && is_split);
                anyhow::Ok(())
            };
            check().with_context(|| format!("under {variant:?}"))?;
        }
        Ok(statistics)
    }
}

/// What the host saw of an untransformed module.
pub struct Original {
    exports: Vec<String>,
    log: Vec<String>,
    seed: u64,
}

impl Original {
    /// Runs a case. Gives nothing if it ran out of something, which two runs do at other points.
    pub fn run(case: &Case) -> Result<Option<Self>> {
        let subject = Subject::new(&case.wasm, vec![])?;
        let exports = subject.exports();
        let Host { log, .. } = run(&subject, &Plain, &exports, case.seed, Schedule::Never)?;
        let exhaustion_errors =
            ["OutOfFuel", "StackOverflow", "AllocationTooLarge", "out of memory"];
        let is_exhausted =
            log.iter().any(|line| exhaustion_errors.iter().any(|word| line.contains(word)));
        Ok((!is_exhausted).then_some(Self { exports, log, seed: case.seed }))
    }

    /// Runs a transformed module, suspending at every call and then at random ones, and counts
    /// the suspensions. It is an error if the host sees any difference.
    pub fn compare(&self, wasm: &[u8], abi: Abi, suspending_imports: Vec<String>) -> Result<u64> {
        let subject = Subject::new(wasm, suspending_imports)?;
        let mut suspensions = 0;
        for schedule in [Schedule::Always, Schedule::Random(!self.seed)] {
            let driver: &dyn Driver = match abi {
                Abi::Suspender => &Stepwise,
                Abi::Asyncify => &Asyncify::default(),
            };
            let host = run(&subject, driver, &self.exports, self.seed, schedule)?;
            if host.log != self.log {
                let same = self.log.iter().zip(&host.log).take_while(|(a, b)| a == b).count();
                let (expected, actual) = (self.log.get(same), host.log.get(same));
                bail!("the runs differ\n{schedule:?}, event {same}: {actual:?} for {expected:?}");
            }
            suspensions += host.suspensions;
        }
        Ok(suspensions)
    }
}
