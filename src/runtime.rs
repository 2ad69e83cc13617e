//! The one async runtime. Everything but the web server is synchronous and borrows it call by call.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
    let runtime = Builder::new_multi_thread().worker_threads(threads).enable_all().build();
    runtime.expect("the system refused to start a thread")
});

/// Call it from a plain thread or from `spawn_blocking`, never from async code.
pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}
