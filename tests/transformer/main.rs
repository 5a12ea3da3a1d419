//! The tests that run the transformer's output. They share one program, since linking wasmtime is
//! slow. Each module lists its tests with `register_tests!`.

mod binaryen;
mod callee_cache;
mod companion;
mod coroutines;
mod differential;
mod fixtures;
mod manual;
mod properties;
mod return_paths;
mod secondary_dispatch;
mod spec;
mod threads;
mod upstream_issues;

fn main() {
    let modules = [
        binaryen::list_tests(),
        callee_cache::list_tests(),
        companion::list_tests(),
        coroutines::list_tests(),
        differential::list_tests(),
        fixtures::list_tests(),
        manual::list_tests(),
        properties::list_tests(),
        return_paths::list_tests(),
        secondary_dispatch::list_tests(),
        spec::list_tests(),
        threads::list_tests(),
        upstream_issues::list_tests(),
    ];
    wasm_suspend_tests::harness::run_tests(modules.into_iter().flatten())
}
