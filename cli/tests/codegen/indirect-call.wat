;; A call through a private table is a suspend point only if a function of its type may suspend.
;; RUN: wasm-suspend case.wat --print-ir
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (table funcref (elem $suspends $returns))
  (func $suspends (call $pause))
  (func $returns (result i32) (i32.const 1))
  (func $run (export "run") (result i32)
    (call_indirect (i32.const 0))
    (i32.add (call_indirect (result i32) (i32.const 1)) (i32.const 1))))
