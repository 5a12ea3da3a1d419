//! Calls into a module that keeps a C stack.

use std::sync::{Arc, Mutex};

use wasm_suspend_wasmtime::{Call, Data, Error, Func, Instance, Step, TypedFunc};
use wasmtime::{AsContextMut, Engine, Module, Result, Store, Trap, bail};

use crate::support::{
    ENGINE, ExpectStep, TestHost, create_config, get_shim_error, run_in_both_forms,
};

type IntFunc = TypedFunc<i32, i32>;
pub type IntCall = Call<IntFunc>;

pub const STACK_TOP: i32 = 65536;

/// `hold` and `call_host` keep their argument in a C frame during a call, and return what is there
/// afterwards. `fill` uses a frame of 96 KiB, which overflows the stack.
const FUNCTIONS: &str = r#"
  (func $use_stack (export "use_stack") (param $value i32) (result i32) (local $frame i32)
    (global.set $__stack_pointer
      (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))
    (i32.store (local.get $frame) (local.get $value))
    (i32.load (local.get $frame))
    (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16))))
  (func (export "hold") (param $value i32) (result i32) (local $frame i32)
    (global.set $__stack_pointer
      (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))
    (i32.store (local.get $frame) (local.get $value))
    (call $pause)
    (drop (call $use_stack (i32.const -1)))
    (i32.load (local.get $frame))
    (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16))))
  (func (export "call_host") (param $value i32) (result i32) (local $frame i32)
    (global.set $__stack_pointer
      (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 16))))
    (i32.store (local.get $frame) (local.get $value))
    (call $host)
    (i32.load (local.get $frame))
    (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16))))
  (func (export "fill") (param $value i32) (result i32) (local $frame i32)
    (global.set $__stack_pointer
      (local.tee $frame (i32.sub (global.get $__stack_pointer) (i32.const 98304))))
    (memory.fill (local.get $frame) (local.get $value) (i32.const 98304))
    (call $pause)
    (i32.load8_u (local.get $frame))
    (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 98304))))
  (func (export "get_pointer") (result i32) (global.get $__stack_pointer))"#;

const IMPORTS: &str =
    r#"(import "wait" "pause" (func $pause)) (import "host" "call" (func $host))"#;

pub const MALLOC: &str = r#"
  (global $allocation_count (export "allocation_count") (mut i32) (i32.const 0))
  (func (export "malloc") (param i32) (result i32)
    (global.set $allocation_count (i32.add (global.get $allocation_count) (i32.const 1)))
    (i32.shl (memory.grow (i32.add (i32.shr_u (local.get 0) (i32.const 16)) (i32.const 1)))
      (i32.const 16)))"#;

pub fn create_wat(memory_limits: &str, allocator: &str) -> String {
    format!(
        r#"(module {IMPORTS} (memory (export "memory") {memory_limits})
          (global $__stack_pointer (export "__stack_pointer") (mut i32) (i32.const {STACK_TOP}))
          {allocator} {FUNCTIONS})"#
    )
}

/// What `host.call` does next.
type HostAction<T> = Box<dyn FnOnce(&mut wasmtime::Caller<'_, Data<T>>) -> Result<()> + Send>;

pub struct Program<T: 'static = ()> {
    pub host: TestHost<T>,
    instance: Instance,
    next_action: Arc<Mutex<Option<HostAction<T>>>>,
}

impl<T> Program<T> {
    /// If `wat` has a `malloc`, overlapping calls get separate stacks from it.
    pub fn load(mut host: TestHost<T>, wat: &str) -> Result<Self> {
        if wat.contains(MALLOC) {
            host.options.c_stack.stack_size = Some(STACK_TOP as _);
            host.options.c_stack.stack_allocator = Some("malloc".into());
        }
        let module = host.compile(wat)?;
        Self::instantiate(host, &module)
    }

    pub fn instantiate(mut host: TestHost<T>, module: &Module) -> Result<Self> {
        let next_action = Arc::new(Mutex::new(None::<HostAction<T>>));
        let action = next_action.clone();
        host.linker.func_wrap(
            "host",
            "call",
            move |mut caller: wasmtime::Caller<'_, Data<T>>| {
                let action = action.lock().unwrap().take();
                action.unwrap()(&mut caller)
            },
        )?;
        let instance = host.linker.instantiate(&mut host.store, module)?;
        Ok(Self { host, instance, next_action })
    }

    fn get_func(&mut self, name: &str) -> IntFunc {
        self.instance.get_typed_func(&mut self.host.store, name).unwrap()
    }

    fn start(&mut self, name: &str, value: i32) -> Result<Step<IntFunc>> {
        self.get_func(name).start(&mut self.host.store, value)
    }

    pub fn hold(&mut self, value: i32) -> Result<IntCall> {
        Ok(Ok(self.start("hold", value)?).expect_suspended())
    }

    pub fn finish(&mut self, call: IntCall) -> Result<i32> {
        finish_call(&mut self.host.store, call)
    }

    pub fn get_pointer(&mut self) -> Result<i32> {
        let store = &mut self.host.store;
        self.instance.get_typed_func(&mut *store, "get_pointer")?.call(store, ())
    }

    pub fn get_allocation_count(&mut self) -> i32 {
        let global = self.instance.get_global(&mut self.host.store, "allocation_count").unwrap();
        global.get(&self.host.store).unwrap_i32()
    }

    fn get_memory(&mut self) -> &mut [u8] {
        let memory = self.instance.get_memory(&mut self.host.store, "memory").unwrap();
        memory.data_mut(&mut self.host.store)
    }

    /// Runs `action` from inside a call, made with wasmtime's own API, that has a C frame.
    pub fn run_inside_plain_call(&mut self, action: HostAction<T>) -> Result<()> {
        *self.next_action.lock().unwrap() = Some(action);
        assert_eq!(self.get_func("call_host").call(&mut self.host.store, 77)?, 77);
        Ok(())
    }

    /// Starts `hold(value)` from inside a plain call, which returns first.
    pub fn hold_inside_plain_call(&mut self, value: i32) -> Result<IntCall> {
        let (sender, receiver) = std::sync::mpsc::channel();
        self.run_inside_plain_call(Box::new(move |caller| {
            let hold = caller.get_export("hold").unwrap().into_func().unwrap();
            let hold: IntFunc = Func::new(&mut *caller, hold).typed(&caller)?;
            sender.send(hold.start(caller, value).expect_suspended()).unwrap();
            Ok(())
        }))?;
        Ok(receiver.try_recv()?)
    }

    /// Ends the first of two calls, runs more in the space that it frees, and returns their results.
    pub fn run_overlapping_calls(&mut self) -> Result<[i32; 4]> {
        let (first, second) = (self.hold(1)?, self.hold(2)?);
        let first = self.finish(first)?;
        let (third, fourth) = (self.hold(3)?, self.hold(4)?);
        self.get_func("use_stack").call(&mut self.host.store, 9)?;
        Ok([first, self.finish(second)?, self.finish(third)?, self.finish(fourth)?])
    }
}

fn load_program(wat: &str) -> Result<Program> {
    Program::load(TestHost::stepwise(), wat)
}

pub fn finish_call<T: 'static>(
    store: impl AsContextMut<Data = Data<T>>,
    call: IntCall,
) -> Result<i32> {
    Ok(Ok(call.resume(store, ())?).expect_finished())
}

#[test]
fn overlapping_calls_keep_their_frames_and_reuse_separate_stacks() -> Result<()> {
    run_in_both_forms(|| {
        let mut program = load_program(&create_wat("1", MALLOC))?;
        for _ in 0..3 {
            assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
            assert_eq!(program.get_pointer()?, STACK_TOP);
        }
        assert_eq!(program.get_allocation_count(), 2);
        Ok(())
    })
}

#[test]
fn calls_that_do_not_overlap_allocate_nothing() -> Result<()> {
    let mut program = load_program(&create_wat("1", MALLOC))?;
    for value in 0..3 {
        let call = program.hold(value)?;
        assert_eq!(program.get_pointer()?, STACK_TOP - 16);
        assert_eq!(program.finish(call)?, value);
    }
    assert_eq!(program.get_allocation_count(), 0);
    Ok(())
}

#[test]
fn without_protection_calls_overwrite_each_other() -> Result<()> {
    let mut host = TestHost::stepwise();
    host.store = Store::new(&ENGINE, Data::new(()).without_stack_protection());
    let results = Program::load(host, &create_wat("1", MALLOC))?.run_overlapping_calls()?;
    assert_ne!(results, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn on_a_shared_stack_nested_lifetimes_work_and_the_memory_does_not_grow() -> Result<()> {
    run_in_both_forms(|| {
        let mut program = load_program(&create_wat("1", ""))?;
        let calls = [program.hold(1)?, program.hold(2)?, program.hold(3)?];
        let results: Result<Vec<_>> =
            calls.into_iter().rev().map(|it| program.finish(it)).collect();
        assert_eq!(results?, [3, 2, 1]);
        assert_eq!((program.get_pointer()?, program.get_memory().len()), (STACK_TOP, 1 << 16));
        Ok(())
    })
}

#[test]
fn an_overwritten_shared_stack_fails_that_call_and_names_the_flags() -> Result<()> {
    run_in_both_forms(|| {
        // After its suspension, this `hold` calls `use_stack` with the pointer at its own frame.
        let wat = create_wat("1", "").replace(
            "(drop (call $use_stack",
            "(global.set $__stack_pointer (local.get $frame)) (drop (call $use_stack",
        );
        let mut program = load_program(&wat)?;
        let (first, second) = (program.hold(1)?, program.hold(2)?);
        assert_eq!(program.finish(first)?, 1);
        let error = get_shim_error(program.finish(second));
        assert_eq!(error, Error::CStackOverwritten);
        let message = error.to_string();
        assert!(message.contains("`--stack-size`") && message.contains("`--stack-allocator`"));

        let third = program.hold(3)?;
        assert_eq!((program.finish(third)?, program.get_pointer()?), (3, STACK_TOP));
        Ok(())
    })
}

#[test]
fn a_dropped_call_releases_its_part_of_the_stack() -> Result<()> {
    let mut program = load_program(&create_wat("1 1", ""))?;
    for value in 0..3 {
        let _dropped = program.hold(value)?;
        assert_eq!(program.get_pointer()?, STACK_TOP - 16);
    }
    let call = program.hold(4)?;
    assert_eq!((program.finish(call)?, program.get_pointer()?), (4, STACK_TOP));
    Ok(())
}

#[test]
fn an_overflow_of_a_separate_stack_fails_before_it_writes_to_the_heap() -> Result<()> {
    let mut program = load_program(&create_wat("4", MALLOC))?;
    let first = program.hold(1)?;
    let error = get_shim_error(program.start("fill", 0xAB));
    assert_eq!(error, Error::CStackOverflow(STACK_TOP as u64));
    assert!(!program.get_memory()[1 << 16..4 << 16].contains(&0xAB));
    assert_eq!((program.finish(first)?, program.get_pointer()?), (1, STACK_TOP));
    Ok(())
}

#[test]
fn frames_that_a_failed_call_leaves_stay_on_the_stack() -> Result<()> {
    // Emscripten's `emscripten_set_main_loop` relies on this.
    let mut program = load_program(&create_wat("1", MALLOC))?;
    *program.next_action.lock().unwrap() = Some(Box::new(|_| bail!("unwind")));
    assert!(program.start("call_host", 42).is_err());
    let call = program.hold(7)?;
    assert_eq!((program.finish(call)?, program.get_pointer()?), (7, STACK_TOP - 16));
    assert_eq!(program.get_memory()[STACK_TOP as usize - 16], 42);
    Ok(())
}

#[test]
fn a_downward_bump_allocator_is_not_reset() -> Result<()> {
    let mut host = TestHost::stepwise();
    let allocate: IntFunc = host.load_run(
        r#"(module
          (import "wait" "pause" (func $pause))
          (memory 1)
          (global $cursor (mut i32) (i32.const 4096))
          (func (export "run") (param i32) (result i32) (local $address i32)
            (global.set $cursor (local.tee $address (i32.sub (global.get $cursor) (i32.const 16))))
            (i32.store (local.get $address) (local.get 0))
            (call $pause)
            (local.get $address)))"#,
    )?;
    for expected in [4080, 4064, 4048] {
        let call = allocate.start(&mut host.store, 1).expect_suspended();
        assert_eq!(finish_call(&mut host.store, call)?, expected);
    }
    Ok(())
}

#[test]
fn a_module_that_checks_its_stack_limits_runs_overlapping_calls() -> Result<()> {
    let mut program = load_program(&format!(
        r#"(module {IMPORTS} (memory (export "memory") 2)
          (global $__stack_pointer (mut i32) (i32.const {STACK_TOP}))
          (global $base (mut i32) (i32.const {STACK_TOP}))
          (global $limit (mut i32) (i32.const 1024))
          (func (export "hold") (param $value i32) (result i32) (local $frame i32)
            (local.set $frame (i32.sub (global.get $__stack_pointer) (i32.const 16)))
            (if (i32.or (i32.gt_u (local.get $frame) (global.get $base))
                        (i32.lt_u (local.get $frame) (global.get $limit))) (then unreachable))
            (global.set $__stack_pointer (local.get $frame))
            (i32.store (local.get $frame) (local.get $value))
            (call $pause)
            (i32.load (local.get $frame))
            (global.set $__stack_pointer (i32.add (local.get $frame) (i32.const 16)))))"#
    ))?;
    let (first, second) = (program.hold(1)?, program.hold(2)?);
    assert_eq!(program.finish(first)?, 1);
    let (third, fourth) = (program.hold(3)?, program.hold(4)?);
    assert_eq!([second, third, fourth].map(|call| program.finish(call).unwrap()), [2, 3, 4]);
    Ok(())
}

#[test]
fn a_call_started_inside_another_outlives_it() -> Result<()> {
    run_in_both_forms(|| {
        let mut program = load_program(&create_wat("1", MALLOC))?;
        let nested = program.hold_inside_plain_call(5)?;
        assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
        assert_eq!((program.finish(nested)?, program.get_pointer()?), (5, STACK_TOP));
        Ok(())
    })
}

#[test]
fn a_call_can_be_resumed_inside_one_on_another_stack() -> Result<()> {
    let mut program = load_program(&create_wat("1", MALLOC))?;
    let first = program.hold(1)?;
    *program.next_action.lock().unwrap() = Some(Box::new(|caller| {
        assert_eq!(finish_call(caller, first)?, 1);
        Ok(())
    }));
    assert_eq!(program.start("call_host", 2).expect_finished(), 2);
    assert_eq!(program.get_pointer()?, STACK_TOP);
    Ok(())
}

#[test]
fn a_call_can_be_resumed_inside_a_plain_call() -> Result<()> {
    let mut program = load_program(&create_wat("1", MALLOC))?;
    let first = program.hold(1)?;
    program.run_inside_plain_call(Box::new(|caller| {
        assert_eq!(finish_call(caller, first)?, 1);
        Ok(())
    }))?;
    assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn linked_instances_share_one_stack_pointer() -> Result<()> {
    run_in_both_forms(|| {
        let mut main = load_program(&create_wat("1", MALLOC))?;
        main.host.linker.instance(&mut main.host.store, "env", main.instance)?;
        (main.host.options.c_stack.stack_size, main.host.options.c_stack.stack_allocator) =
            (None, None);
        let side = main.host.load(&format!(
            r#"(module {IMPORTS} (import "env" "memory" (memory 1))
              (import "env" "__stack_pointer" (global $__stack_pointer (mut i32))) {FUNCTIONS})"#
        ))?;
        let first = main.hold(1)?;
        let hold: IntFunc = side.get_typed_func(&mut main.host.store, "hold")?;
        let second = hold.start(&mut main.host.store, 2).expect_suspended();
        assert_eq!([main.finish(first)?, main.finish(second)?], [1, 2]);
        assert_eq!((main.get_pointer()?, main.get_allocation_count()), (STACK_TOP, 1));
        Ok(())
    })
}

#[test]
fn fuel_may_run_out_while_a_stack_is_switched() -> Result<()> {
    let engine = Engine::new(create_config().consume_fuel(true))?;
    let mut host = TestHost::with(&engine, ()).with_steps();
    host.store.set_fuel(u64::MAX)?;
    let mut program = Program::load(host, &create_wat("1", MALLOC))?;
    let other_calls = [program.hold(11)?, program.hold(12)?];
    for fuel in 0.. {
        program.host.store.set_fuel(fuel)?;
        let outcome = program.hold(1).and_then(|call| program.finish(call));
        program.host.store.set_fuel(u64::MAX)?;
        assert_eq!(program.run_overlapping_calls()?, [1, 2, 3, 4], "after {fuel} fuel");
        match outcome {
            Err(error) => assert_eq!(error.downcast_ref(), Some(&Trap::OutOfFuel), "{error:?}"),
            Ok(value) => {
                assert!(value == 1 && fuel > 100);
                break;
            }
        }
    }
    assert_eq!(other_calls.map(|call| program.finish(call).unwrap()), [11, 12]);
    Ok(())
}
