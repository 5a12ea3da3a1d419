//! Runs the differential test for as long as asked, and shrinks what it finds.

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use wasm_suspend_tests::differential::{Case, Source, Statistics};
use wasm_suspend_tests::random::{RandomSource, generate_bytes};
use wasm_suspend_tests::{node::Node, shrink::shrink};

/// Compares generated modules with their transformed forms, suspending throughout.
///
/// Failing seeds go to stderr. With --shrink, stdout gets a fixture for fixtures/regressions.
#[derive(Parser)]
struct Args {
    /// Stop once this many modules have suspended.
    #[arg(long, default_value_t = 1000)]
    modules: u64,
    /// The first seed; each module has the next.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The size of functions.
    #[arg(long, default_value_t = 16)]
    steps: usize,
    /// Use one generator rather than both in turn.
    #[arg(long, conflicts_with = "node")]
    source: Option<Source>,
    /// Run on this Node, with legacy exceptions, rather than on wasmtime.
    #[arg(long, value_parser = ["node20", "node26"])]
    node: Option<String>,
    /// Stop at the first failure and shrink it.
    #[arg(long)]
    shrink: bool,
}

const BATCH: u64 = 50;
const MAX_FAILURES: usize = 20;

enum Runner {
    Wasmtime,
    Node(Node),
}

impl Runner {
    fn generate(&self, args: &Args, seed: u64) -> Result<Case> {
        let bytes = generate_bytes(seed);
        let random = &mut RandomSource::new(&bytes);
        let alternating = if seed.is_multiple_of(2) { Source::Structured } else { Source::Smith };
        match self {
            Self::Wasmtime => {
                Case::generate(random, args.source.unwrap_or(alternating), args.steps)
            }
            Self::Node(node) => node.generate(random, args.steps),
        }
    }

    fn check_one(&self, case: &Case) -> Result<Statistics> {
        let check = AssertUnwindSafe(|| match self {
            Self::Wasmtime => case.check_one(),
            Self::Node(node) => node.check(std::slice::from_ref(case))?.remove(0),
        });
        catch_unwind(check).unwrap_or_else(|_| Err(anyhow!("panicked")))
    }

    /// Node starts slowly, so it gets a whole batch unless that fails as a whole.
    fn check(&self, cases: &[Case]) -> Vec<Result<Statistics>> {
        if let Self::Node(node) = self
            && let Ok(Ok(outcomes)) = catch_unwind(|| node.check(cases))
        {
            return outcomes;
        }
        cases.iter().map(|case| self.check_one(case)).collect()
    }

    fn print_fixture(mut self, case: &Case, error: &anyhow::Error) -> Result<()> {
        // Removing lines makes endless loops.
        if let Self::Node(node) = &mut self {
            node.timeout = Duration::from_secs(3);
        }
        std::panic::set_hook(Box::new(|_| ()));
        let text = shrink(&case.wasm, |wasm| {
            let outcome = self.check_one(&Case { wasm: wasm.to_vec(), ..*case });
            outcome.is_err_and(|other| get_error_signature(&other) == get_error_signature(error))
        })?;
        println!(";; seed {}\n{}", case.seed, text.trim_end());
        Ok(())
    }
}

/// What stays the same in an error's message as its module shrinks.
fn get_error_signature(error: &anyhow::Error) -> String {
    let message = error.root_cause().to_string();
    message.chars().take_while(|&c| c != '\n' && !c.is_ascii_digit()).collect()
}

fn main() -> Result<()> {
    let args = Args::parse();
    let runner = match &args.node {
        Some(name) => Runner::Node(Node::find(name)?),
        None => Runner::Wasmtime,
    };
    let (mut statistics, mut failures, mut next) = (Statistics::default(), 0, args.seed);
    while statistics.suspending < args.modules && failures < MAX_FAILURES {
        let seeds = next..next + BATCH.min(args.modules - statistics.suspending);
        next = seeds.end;
        let cases = seeds.clone().map(|seed| runner.generate(&args, seed));
        let cases = cases.collect::<Result<Vec<_>>>()?;
        for ((seed, case), outcome) in seeds.zip(&cases).zip(runner.check(&cases)) {
            match outcome {
                Ok(counted) => statistics += counted,
                Err(error) if args.shrink => {
                    args.node.iter().for_each(|name| println!(";; engine {name}"));
                    runner.print_fixture(case, &error)?;
                    return Err(error.context(format!("seed {seed}")));
                }
                Err(error) => {
                    eprintln!("seed {seed}: {error:#}");
                    failures += 1;
                }
            }
            if (seed + 1 - args.seed).is_multiple_of(2000) {
                eprintln!("{statistics}");
            }
        }
    }
    eprintln!("{statistics}");
    ensure!(failures == 0, "{failures} modules failed; add --shrink to get a fixture");
    Ok(())
}
