//! Modules of interface version 1. `fixtures.rs` runs the stored fixtures.

use wasm_suspend_wasmtime::{Error, Linker};
use wasmtime::{Module, Result};

use crate::c_stack::{Program, STACK_TOP, finish_call};
use crate::support::{ENGINE, TestHost, get_shim_error};

/// Release 0.1's output for `c_stack::create_wat("1", MALLOC)` and for `create_wat("1 1", "")`.
const WITH_MALLOC: &[u8] = include_bytes!("../../../../fixtures/stored/1/c-stack-malloc.wasm");
const WITHOUT_MALLOC: &[u8] = include_bytes!("../../../../fixtures/stored/1/c-stack-fixed.wasm");

fn load_program(bytes: &[u8]) -> Result<Program> {
    Program::instantiate(TestHost::stepwise(), &Module::new(&ENGINE, bytes)?)
}

#[test]
fn overlapping_calls_get_separate_stacks() -> Result<()> {
    let mut program = load_program(WITH_MALLOC)?;
    for _ in 0..3 {
        assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
        assert_eq!(program.get_pointer()?, STACK_TOP);
    }
    assert_eq!(program.get_allocation_count(), 2);

    let nested = program.hold_inside_plain_call(5)?;
    assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
    assert_eq!((program.finish(nested)?, program.host.get_frame_bytes()), (5, 0));
    Ok(())
}

#[test]
fn without_an_allocator_only_the_overlapping_call_fails() -> Result<()> {
    let mut program = load_program(WITHOUT_MALLOC)?;
    drop(program.hold(0)?);
    let first = program.hold(1)?;
    assert_eq!(get_shim_error(program.hold(2)), Error::NoCStack);
    assert_eq!((program.finish(first)?, program.get_pointer()?), (1, STACK_TOP));
    Ok(())
}

#[test]
fn a_call_cannot_be_resumed_over_the_frames_of_a_plain_call() -> Result<()> {
    let mut program = load_program(WITH_MALLOC)?;
    let first = program.hold(1)?;
    program.run_inside_plain_call(Box::new(|caller| {
        assert_eq!(get_shim_error(finish_call(caller, first)), Error::CStackInUse);
        Ok(())
    }))?;
    assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_linker_accepts_the_version_1_companion() -> Result<()> {
    let mut host = TestHost::new();
    let companion = include_bytes!("../../src/link/version1_companion.wasm");
    host.linker = Linker::with_companion(Module::new(&ENGINE, companion)?);
    let mut program = Program::instantiate(host.with_steps(), &Module::new(&ENGINE, WITH_MALLOC)?)?;
    assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
    Ok(())
}
