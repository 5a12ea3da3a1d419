;; No frame is saved at a call of a function that never returns after it has suspended.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $abort
    (call $pause)
    (unreachable))
  (func $run (export "run") (param $x i32) (result i32)
    (if (i32.ne (local.get $x) (i32.const 12345)) (then (call $abort)))
    (local.get $x)))
