//! Transforms the modules of a script, and counts what has been checked.

use anyhow::{Result, bail, ensure};
use std::collections::BTreeMap;
use wasm_suspend::{Abi, ErrorKind, Optimize, Options, transform};
use wasm_suspend_tests::inject::{Density, inject};
use wasm_suspend_tests::properties::{options, transform_and_check};

pub const MALFORMED_TEXT: &str = "malformed text, which never becomes bytes to transform";

pub const LONG: &str = "ran on without suspending after 100,000 suspensions in one call";

#[derive(Clone, Copy, Debug)]
pub struct Mode {
    pub optimize: Optimize,
    pub multi_memory: bool,
}

#[derive(Default)]
pub struct Counts {
    pub modules: u64,
    pub assertions: u64,
    pub rejections: u64,
    pub suspensions: u64,
    pub excluded: BTreeMap<&'static str, u64>,
}

impl Counts {
    pub fn exclude(&mut self, reason: &'static str) {
        *self.excluded.entry(reason).or_default() += 1;
    }

    pub fn finish(self, title: &str) -> Result<()> {
        let Self { modules, assertions, rejections, suspensions, excluded } = self;
        let excluded = excluded.iter().map(|(why, count)| format!("\n  {count} excluded: {why}"));
        eprintln!(
            "{title}: {modules} modules, {assertions} assertions, {rejections} bad modules rejected, \
             {suspensions} suspensions{}",
            excluded.collect::<String>()
        );
        ensure!(suspensions > assertions, "too little suspended");
        Ok(())
    }
}

/// Transforms a valid module with probes, having checked that it transforms without them too.
pub fn prepare(wasm: &[u8], Mode { optimize, multi_memory }: Mode) -> Result<Vec<u8>> {
    let mut options = options((Abi::Suspender, optimize));
    options.multi_memory = multi_memory;
    transform_and_check(wasm, &options)?;
    let probed = inject(wasm, Density::THROUGHOUT, optimize as u64)?;
    Ok(transform_and_check(&probed, &options)?.wasm)
}

pub fn expect_rejection(wasm: &[u8], counts: &mut Counts) -> Result<()> {
    let Err(error) = transform(wasm, &Options::default()) else { bail!("it was accepted") };
    ensure!(matches!(error.kind(), ErrorKind::Invalid | ErrorKind::Component), error);
    counts.rejections += 1;
    Ok(())
}
