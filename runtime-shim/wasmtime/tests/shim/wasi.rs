//! WASI preview 1 on wasmtime-wasi.

use std::time::Duration;

use tokio::io::AsyncWriteExt;
use wasm_suspend_wasmtime::{Error, Instance, SharedStore, TypedFunc, wasi};
use wasmtime::Result;
use wasmtime_wasi::cli::AsyncStdinStream;
use wasmtime_wasi::p1::WasiP1Ctx;
use wasmtime_wasi::p1::types::Errno;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{FsPerms, I32Exit, WasiCtxBuilder};

use crate::support::{ENGINE, TestHost, get_shim_error, poll_once};

/// `copy(from, to)` moves up to 100 bytes between descriptors and returns their count. `open(length)`
/// opens the path at address 256, and returns the descriptor or the negated errno.
const PROGRAM: &str = r#"(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  (memory (export "memory") 1)
  (func (export "copy") (param $from i32) (param $to i32) (result i32)
    (i64.store (i32.const 0) (i64.const 0x64_00000400))
    (drop (call $read (local.get $from) (i32.const 0) (i32.const 1) (i32.const 4)))
    (drop (call $write (local.get $to) (i32.const 0) (i32.const 1) (i32.const 8)))
    (i32.load (i32.const 8)))
  (func (export "open") (param $length i32) (result i32) (local $errno i32)
    (local.set $errno (call $open (i32.const 3) (i32.const 1) (i32.const 256) (local.get $length)
      (i32.const 0) (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 12)))
    (select (i32.sub (i32.const 0) (local.get $errno)) (i32.load (i32.const 12)) (local.get $errno)))
  ;; Returns the nanoseconds that passed on the monotonic clock.
  (func (export "sleep") (param $nanoseconds i64) (result i64)
    (drop (call $time (i32.const 1) (i64.const 0) (i32.const 16)))
    (i32.store (i32.const 80) (i32.const 1))
    (i64.store (i32.const 88) (local.get $nanoseconds))
    (drop (call $poll (i32.const 64) (i32.const 128) (i32.const 1) (i32.const 160)))
    (drop (call $time (i32.const 1) (i64.const 0) (i32.const 24)))
    (i64.sub (i64.load (i32.const 24)) (i64.load (i32.const 16))))
  (func (export "exit") (param i32) (call $exit (local.get 0))))"#;

type CopyFunc = TypedFunc<(i32, i32), i32>;

fn load_program(builder: &mut WasiCtxBuilder) -> Result<(TestHost<WasiP1Ctx>, Instance)> {
    let mut host = TestHost::with(&ENGINE, builder.build_p1());
    wasi::add_to_linker(&mut host.linker, |context| context)?;
    let instance = host.load(PROGRAM)?;
    Ok((host, instance))
}

#[tokio::test]
async fn a_pending_read_holds_its_store_but_no_thread() -> Result<()> {
    let ((mut writer, reader), stdout) = (tokio::io::duplex(64), MemoryOutputPipe::new(100));
    let (mut host, instance) = load_program(
        WasiCtxBuilder::new().stdin(AsyncStdinStream::new(reader)).stdout(stdout.clone()),
    )?;
    let copy: CopyFunc = instance.get_typed_func(&mut host.store, "copy")?;
    let store = SharedStore::new(host.store);
    let mut call = Box::pin(copy.call_async(&store, (0, 1)));
    assert!(poll_once(call.as_mut()).is_pending());
    assert!(poll_once(std::pin::pin!(store.lock())).is_pending());

    // A call in another store runs on the same thread meanwhile.
    let (mut other, instance) = load_program(&mut WasiCtxBuilder::new())?;
    let sleep = instance.get_typed_func::<u64, u64>(&mut other.store, "sleep")?;
    let task = tokio::spawn(async move { sleep.call_async(&mut other.store, 2_000_000).await });
    assert!(task.await?? >= 2_000_000);

    writer.write_all(b"input").await?;
    assert_eq!((call.await?, &stdout.contents()[..]), (5, &b"input"[..]));
    Ok(())
}

#[tokio::test]
async fn a_cancelled_sleep_frees_its_frames_and_the_store() -> Result<()> {
    let (mut host, instance) = load_program(&mut WasiCtxBuilder::new())?;
    let sleep = instance.get_typed_func::<u64, u64>(&mut host.store, "sleep")?;
    let call = sleep.call_async(&mut host.store, 3_600_000_000_000);
    assert!(tokio::time::timeout(Duration::from_millis(1), call).await.is_err());
    assert_eq!(host.get_frame_bytes(), 0);
    assert!(sleep.call_async(&mut host.store, 1_000_000).await? >= 1_000_000);
    Ok(())
}

#[tokio::test]
async fn files_can_be_read_only_inside_the_sandbox() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let sandbox = directory.path().join("sandbox");
    std::fs::create_dir(&sandbox)?;
    std::fs::write(sandbox.join("inside"), "public")?;
    std::fs::write(directory.path().join("outside"), "private")?;
    let (mut builder, stdout) = (WasiCtxBuilder::new(), MemoryOutputPipe::new(100));
    builder.stdout(stdout.clone()).preopened_dir(&sandbox, ".", FsPerms::ReadOnly)?;
    let (TestHost { mut store, .. }, instance) = load_program(&mut builder)?;
    let memory = instance.get_memory(&mut store, "memory").unwrap();
    let open = instance.get_typed_func::<i32, i32>(&mut store, "open")?;

    memory.write(&mut store, 256, b"../outside")?;
    assert_eq!(open.call_async(&mut store, 10).await?, -(Errno::Perm as i32));
    memory.write(&mut store, 256, b"inside")?;
    let descriptor = open.call_async(&mut store, 6).await?;
    let copy: CopyFunc = instance.get_typed_func(&mut store, "copy")?;
    assert_eq!(copy.call_async(&mut store, (descriptor, 1)).await?, 6);
    assert_eq!(&stdout.contents()[..], b"public");
    Ok(())
}

#[tokio::test]
async fn proc_exit_gives_the_exit_code() -> Result<()> {
    let (mut host, instance) = load_program(&mut WasiCtxBuilder::new())?;
    let exit = instance.get_typed_func::<i32, ()>(&mut host.store, "exit")?;
    let error = exit.call_async(&mut host.store, 3).await.unwrap_err();
    assert_eq!(error.downcast_ref::<I32Exit>().map(|exit| exit.0), Some(3));
    Ok(())
}

#[tokio::test]
async fn a_call_that_cannot_suspend_fails_only_if_it_must_wait() -> Result<()> {
    let stdin = wasmtime_wasi::p2::pipe::MemoryInputPipe::new("ready");
    let (mut host, instance) = load_program(WasiCtxBuilder::new().stdin(stdin))?;
    let copy: CopyFunc = instance.get_typed_func(&mut host.store, "copy")?;
    assert_eq!(copy.call(&mut host.store, (0, 1))?, 5);
    let sleep = instance.get_typed_func::<u64, u64>(&mut host.store, "sleep")?;
    let hour = 3_600_000_000_000;
    assert!(matches!(get_shim_error(sleep.call(&mut host.store, hour)), Error::Barrier(_)));
    assert_eq!(get_shim_error(sleep.start(&mut host.store, hour)), Error::NeedsExecutor);
    Ok(())
}
