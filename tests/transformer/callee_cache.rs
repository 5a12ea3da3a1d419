//! How often a module has the shim classify an indirect callee.

use anyhow::Result;
use wasm_suspend::{Options, transform};
use wasm_suspend_tests::mock_shim::MockShim;
use wasmtime::{Caller, Engine, Func, Instance, Module, Ref};

/// `run(first, slots, rounds)` calls a range of slots in each round, through the second table.
fn create_module(size: u32, index_type: &str) -> String {
    let functions = "$own ".repeat(size as usize);
    let extend = if index_type == "i64" { "i64.extend_i32_u" } else { "nop" };
    format!(
        r#"(module
          (import "host" "pause" (func $pause))
          (table (export "unused") 1 funcref)
          (table $table (export "table") {index_type} {size} funcref)
          (elem (table $table) ({index_type}.const 0) func {functions})
          (func $own (export "own"))
          (func (export "pause") (call $pause) (call_indirect (i32.const 0)))
          (func (export "run") (param $first i32) (param $slots i32) (param $rounds i32)
            (local $left i32)
            (loop $round
              (local.set $left (local.get $slots))
              (loop $slot
                (local.set $left (i32.sub (local.get $left) (i32.const 1)))
                (i32.add (local.get $first) (local.get $left))
                ({extend})
                (call_indirect $table)
                (br_if $slot (local.get $left)))
              (br_if $round (local.tee $rounds (i32.sub (local.get $rounds) (i32.const 1)))))))"#
    )
}

#[derive(Default)]
struct Host {
    own_address: usize,
    classify_count: u32,
    /// How often a foreign function ran without a barrier.
    unguarded_count: u32,
}

struct Guest(MockShim<Host>, Instance);

impl Guest {
    /// The function in `foreign_slot` is the host's.
    fn new(size: u32, foreign_slot: u32, index_type: &str) -> Result<Self> {
        let engine = Engine::default();
        let companion = Module::new(&engine, wasm_suspend::companion())?;
        let mut shim = MockShim::new(&companion, Host::default())?;
        let MockShim { store, linker, barrier, .. } = &mut shim;
        let classify_callee = |mut caller: Caller<Host>, callee: Option<Func>| {
            caller.data_mut().classify_count += 1;
            let address = callee.unwrap().to_raw(&mut caller).addr();
            if address == caller.data().own_address { -1 } else { 3 }
        };
        linker.func_wrap("~s", "classify_callee", classify_callee)?;
        let input = wat::parse_str(create_module(size, index_type))?;
        let module = Module::new(&engine, transform(&input, &Options::default())?.wasm)?;
        linker.define_unknown_imports_as_traps(&module)?;
        let instance = linker.instantiate(&mut *store, &module)?;
        let own = instance.get_func(&mut *store, "own").unwrap();
        store.data_mut().own_address = own.to_raw(&mut *store).addr();
        let barrier = *barrier;
        let foreign = Func::wrap(&mut *store, move |mut caller: Caller<Host>| {
            let is_unguarded = barrier.get(&mut caller).unwrap_i32() == 0;
            caller.data_mut().unguarded_count += u32::from(is_unguarded);
        });
        let table = instance.get_table(&mut *store, "table").unwrap();
        table.set(&mut *store, foreign_slot.into(), Ref::Func(Some(foreign)))?;
        Ok(Self(shim, instance))
    }

    /// Returns how many callees the shim classified.
    fn run(&mut self, first: u32, slots: u32, rounds: u32) -> Result<u32> {
        let Self(MockShim { store, .. }, instance) = self;
        let run = instance.get_typed_func::<_, ()>(&mut *store, "run")?;
        run.call(&mut *store, (first, slots, rounds))?;
        assert_eq!(store.data().unguarded_count, 0);
        Ok(std::mem::take(&mut store.data_mut().classify_count))
    }
}

fn a_slot_is_classified_once_until_the_host_runs() -> Result<()> {
    for index_type in ["i32", "i64"] {
        let mut guest = Guest::new(500, 499, index_type)?;
        assert_eq!(guest.run(0, 12, 50)?, 12);
        assert_eq!(guest.run(0, 12, 50)?, 0);
        guest.0.call::<_, i32>("swap_barrier", 0)?;
        assert_eq!(guest.run(0, 12, 50)?, 12);
    }
    Ok(())
}

fn more_slots_than_the_cache_holds_are_soon_not_classified() -> Result<()> {
    let mut guest = Guest::new(5000, 4999, "i32")?;
    assert!(guest.run(0, 4000, 100)? < 30_000);
    assert_eq!(guest.run(0, 4999, 100)?, 0);
    Ok(())
}

fn a_foreign_function_is_always_a_barrier() -> Result<()> {
    // Slot 1,024 shares a cache entry with slot 0.
    for slot in [0, 1, 100, 1023, 1024] {
        let mut guest = Guest::new(slot + 9, slot, "i32")?;
        guest.run(slot + 1, 8, 2 * slot + 20)?;
        guest.run(u32::from(slot == 0), 1, 1)?;
        assert_eq!(guest.run(slot, 1, 3)?, 3);
    }
    Ok(())
}

wasm_suspend_tests::register_tests![
    a_slot_is_classified_once_until_the_host_runs,
    more_slots_than_the_cache_holds_are_soon_not_classified,
    a_foreign_function_is_always_a_barrier
];
