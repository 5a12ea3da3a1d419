//! Runs the guest in a new instance from the pooling allocator.

use std::sync::Mutex;

use tokio::sync::watch::{Receiver, Sender};
use wasm_suspend::{Options, transform};
use wasm_suspend_wasmtime::{Data, InstancePre, Linker, SharedStore};
use wasmtime::{Config, Engine, Module, PoolingAllocationConfig, Result, Store, bail};

pub const MAX_REQUEST_COUNT: u32 = 10_000;
const MAX_MEMORY_BYTES: usize = 1 << 20;
const INSTANCES_PER_SHARED_STORE: usize = 32;

/// The store's data.
pub type Messages = Sender<i32>;

pub enum Runner {
    /// Mode `own-store`: each request has a store, which is freed as soon as the request ends.
    OwnStore(InstancePre<Messages>),
    /// Mode `shared-store`: consecutive requests share a store, and so its frame memory. Their
    /// instances are freed when the last of them ends. The number counts the store's instances.
    SharedStore(InstancePre<Messages>, Mutex<Option<(SharedStore<Messages>, usize)>>),
    /// Mode `fibers`, for comparison: the original module on wasmtime's own async calls.
    Fibers(wasmtime::InstancePre<Messages>),
    /// Mode `baseline`, for comparison: the original module, which waits outside its call.
    Baseline(wasmtime::InstancePre<Messages>),
}

async fn receive_message(mut receiver: Receiver<i32>) -> Result<i32> {
    receiver.changed().await?;
    Ok(*receiver.borrow())
}

fn create_engine() -> Result<Engine> {
    // A transformed module adds at most an instance, a memory and three tables.
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(2 * MAX_REQUEST_COUNT).total_stacks(MAX_REQUEST_COUNT);
    pool.total_memories(2 * MAX_REQUEST_COUNT).max_memories_per_module(2);
    pool.total_tables(3 * MAX_REQUEST_COUNT).max_tables_per_module(2);
    pool.max_memory_size(MAX_MEMORY_BYTES).table_elements(512);
    let mut config = Config::new();
    config.memory_reservation(MAX_MEMORY_BYTES as u64).memory_guard_size(1 << 16);
    config.memory_reservation_for_growth(0).gc_support(false);
    Engine::new(config.allocation_strategy(pool))
}

fn prepare_guest(
    engine: &Engine,
    input: &[u8],
    multi_memory: bool,
) -> Result<InstancePre<Messages>> {
    let mut options = Options::default();
    options.multi_memory = multi_memory;
    let module = Module::new(engine, transform(input, &options)?.wasm)?;
    let mut linker = Linker::<Messages>::new(engine)?;
    linker.func_wrap_async("host", "receive", |caller, ()| {
        receive_message(caller.data().subscribe())
    })?;
    linker.instantiate_pre(&module)
}

impl Runner {
    pub fn new(mode: &str) -> Result<Self> {
        let (engine, input) = (create_engine()?, wat::parse_str(include_str!("guest.wat"))?);
        let mut plain = wasmtime::Linker::<Messages>::new(&engine);
        Ok(match mode {
            "own-store" => Self::OwnStore(prepare_guest(&engine, &input, true)?),
            // With `multi_memory`, each instance would have a frame memory of its own.
            "shared-store" => {
                Self::SharedStore(prepare_guest(&engine, &input, false)?, Mutex::default())
            }
            "fibers" => {
                plain.func_wrap_async("host", "receive", |caller, ()| {
                    Box::new(receive_message(caller.data().subscribe()))
                })?;
                Self::Fibers(plain.instantiate_pre(&Module::new(&engine, input)?)?)
            }
            "baseline" => {
                plain.func_wrap("host", "receive", || 0)?;
                Self::Baseline(plain.instantiate_pre(&Module::new(&engine, input)?)?)
            }
            _ => bail!("unknown mode `{mode}`; use own-store, shared-store, fibers or baseline"),
        })
    }

    pub async fn run_guest(&self, messages: &Messages, depth: i32) -> Result<i32> {
        match self {
            Self::OwnStore(guest) => {
                let mut store = Store::new(guest.module().engine(), Data::new(messages.clone()));
                let instance = guest.instantiate(&mut store)?;
                instance.get_typed_func(&mut store, "handle")?.call_async(&mut store, depth).await
            }
            Self::SharedStore(guest, current) => {
                let shared = {
                    let mut current = current.lock().expect("no holder panics");
                    let (shared, instance_count) = current.take().unwrap_or_else(|| {
                        let store =
                            Store::new(guest.module().engine(), Data::new(messages.clone()));
                        (SharedStore::new(store), 0)
                    });
                    if instance_count + 1 < INSTANCES_PER_SHARED_STORE {
                        *current = Some((shared.clone(), instance_count + 1));
                    }
                    shared
                };
                let handle = {
                    let store = &mut *shared.lock().await;
                    guest.instantiate(&mut *store)?.get_typed_func(store, "handle")?
                };
                handle.call_async(&shared, depth).await
            }
            // Boxed, so that the other modes do not pay for the size of this future.
            Self::Fibers(guest) => Box::pin(run_on_fiber(guest, messages, depth)).await,
            Self::Baseline(guest) => {
                let mut store = Store::new(guest.module().engine(), messages.clone());
                let instance = guest.instantiate(&mut store)?;
                let sum: i32 =
                    instance.get_typed_func(&mut store, "handle")?.call(&mut store, depth)?;
                Ok(sum.wrapping_add(receive_message(messages.subscribe()).await?))
            }
        }
    }
}

async fn run_on_fiber(
    guest: &wasmtime::InstancePre<Messages>,
    messages: &Messages,
    depth: i32,
) -> Result<i32> {
    let mut store = Store::new(guest.module().engine(), messages.clone());
    let instance = guest.instantiate_async(&mut store).await?;
    instance.get_typed_func(&mut store, "handle")?.call_async(&mut store, depth).await
}
