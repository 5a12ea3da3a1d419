//! WASI preview 1, on the context and the implementation of `wasmtime-wasi`.
//!
//! That implementation borrows the context and the linear memory until a call completes. So a
//! function that can wait first suspends the calling coroutine, and then runs with the store.

use std::pin::{Pin, pin};
use std::task::{self, Poll, Waker};

use wasmtime::{AsContextMut, Extern, Result, bail};
use wasmtime_wasi::p1::wasi_snapshot_preview1::{self as preview1, WasiSnapshotPreview1};
use wasmtime_wasi::p1::{WasiP1Ctx, add_to_linker_sync};
use wiggle::GuestMemory;

use crate::api::host_func::HostFunc;
use crate::api::linker::Linker;
use crate::api::values::Params;
use crate::exec::unwind::check_can_suspend;
use crate::state::pending::{Pending, StoreGuard, StoreTask, StoreTaskFuture};
use crate::state::values::ResumeValue;
use crate::store::{Context, Data};

const MODULE: &str = "wasi_snapshot_preview1";

/// Defines all of `wasi_snapshot_preview1`. `get_context` finds the context in your store data.
///
/// A function that waits suspends a [`call_async`](crate::Func::call_async) and holds no thread.
/// It holds the store, so other calls in the same [`SharedStore`](crate::SharedStore) wait for it.
pub fn add_to_linker<T: Send + 'static>(
    linker: &mut Linker<T>,
    get_context: impl Fn(&mut T) -> &mut WasiP1Ctx + Copy + Send + Sync + 'static,
) -> Result<()> {
    // This supplies the functions that never wait. The definitions below override the others.
    add_to_linker_sync(linker, move |data: &mut Data<T>| get_context(data))?;

    macro_rules! define_functions {
        ($($name:ident($($param:ident),*);)*) => {$(
            let func = create_function(get_context, |context, memory, ($($param,)*)| {
                Box::pin(preview1::$name(context, memory, $($param),*))
            });
            linker.func(MODULE, stringify!($name), func)?;
        )*};
    }
    define_functions! {
        fd_advise(fd, offset, length, advice);
        fd_close(fd);
        fd_datasync(fd);
        fd_fdstat_get(fd, result);
        fd_filestat_get(fd, result);
        fd_filestat_set_size(fd, size);
        fd_filestat_set_times(fd, accessed, modified, flags);
        fd_pread(fd, vectors, count, offset, result);
        fd_pwrite(fd, vectors, count, offset, result);
        fd_read(fd, vectors, count, result);
        fd_readdir(fd, buffer, length, cookie, result);
        fd_renumber(fd, new_fd);
        fd_seek(fd, offset, whence, result);
        fd_sync(fd);
        fd_write(fd, vectors, count, result);
        path_create_directory(fd, path, length);
        path_filestat_get(fd, flags, path, length, result);
        path_filestat_set_times(fd, flags, path, length, accessed, modified, time_flags);
        path_link(fd, flags, path, length, new_fd, new_path, new_length);
        path_open(fd, flags, path, length, open_flags, rights, child_rights, fd_flags, result);
        path_readlink(fd, path, length, buffer, buffer_length, result);
        path_remove_directory(fd, path, length);
        path_rename(fd, path, length, new_fd, new_path, new_length);
        path_symlink(target, target_length, fd, path, length);
        path_unlink_file(fd, path, length);
        poll_oneoff(subscriptions, events, count, result);
    }
    Ok(())
}

/// Returns the errno.
type Implementation<P> =
    for<'a, 'memory> fn(
        &'a mut WasiP1Ctx,
        &'a mut GuestMemory<'memory>,
        P,
    ) -> Pin<Box<dyn Future<Output = Result<i32>> + Send + 'a>>;

fn create_function<T: Send, P: Params + Send>(
    get_context: impl Fn(&mut T) -> &mut WasiP1Ctx + Copy + Send + Sync + 'static,
    implementation: Implementation<P>,
) -> HostFunc<T> {
    HostFunc::wrap_typed(move |caller, import, params| {
        let memory = caller.get_export("memory");
        let call = WasiCall { get_context, implementation, memory, params };
        let Err(error) = check_can_suspend(caller, import, true) else {
            caller.data_mut().runtime.pending.current = Some(Pending::StoreTask(Box::new(call)));
            return Ok(Poll::Pending);
        };
        // Where the coroutine cannot suspend, the function still succeeds if it need not wait.
        let future = pin!(call.run(caller.as_context_mut()));
        match future.poll(&mut task::Context::from_waker(Waker::noop())) {
            Poll::Ready(errno) => errno.map(Poll::Ready),
            Poll::Pending => Err(error.into()),
        }
    })
}

struct WasiCall<G, P> {
    get_context: G,
    implementation: Implementation<P>,
    /// The calling instance's export `memory`.
    memory: Option<Extern>,
    params: P,
}

impl<G, P> WasiCall<G, P> {
    async fn run<T: 'static>(self, mut store: Context<'_, T>) -> Result<i32>
    where
        G: Fn(&mut T) -> &mut WasiP1Ctx,
    {
        let hostcall_fuel = store.hostcall_fuel();
        let (mut memory, data) = match &self.memory {
            Some(Extern::Memory(memory)) => {
                let (ranges, data) = memory.data_ranges_and_store_data_mut(&mut store);
                (GuestMemory::Ranges(ranges), data)
            }
            Some(Extern::SharedMemory(memory)) => {
                (GuestMemory::Shared(memory.data()), store.data_mut())
            }
            _ => bail!("WASI requires the module to export its memory as `memory`"),
        };
        let context = (self.get_context)(data);
        context.set_hostcall_fuel(hostcall_fuel);
        (self.implementation)(context, &mut memory, self.params).await
    }
}

impl<T: Send + 'static, G, P: Send + 'static> StoreTask<Data<T>> for WasiCall<G, P>
where
    G: Fn(&mut T) -> &mut WasiP1Ctx + Send + 'static,
{
    fn start<'a>(
        self: Box<Self>,
        mut store: StoreGuard<'a, Data<T>>,
    ) -> StoreTaskFuture<'a, Data<T>> {
        Box::pin(async move {
            let errno = self.run(store.get_context()).await;
            (store, errno.map(ResumeValue::I32))
        })
    }
}
