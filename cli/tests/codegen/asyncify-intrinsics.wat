;; Intrinsics are expanded in place, and the functions nearest to them save their frames without
;; helpers.
;; RUN: show-code --abi asyncify
(module
  (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
  (import "asyncify" "stop_unwind" (func $stop_unwind))
  (memory (export "memory") 1)
  (data (i32.const 16) "\20\00\00\00\00\01\00\00")
  (func $yield (call $start_unwind (i32.const 16)))
  (func $task (param $x i32) (result i32)
    (call $yield)
    (local.get $x))
  (func $run (export "run")
    (drop (call $task (i32.const 7)))
    (call $stop_unwind)))
