;; A suspend point with several results, and an operand below it.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "pair" (func $pair (result i32 i64)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32 i32 i64)
    (i32.clz (local.get $x))
    (call $pair)
    (i64.add (i64.const 1))))
