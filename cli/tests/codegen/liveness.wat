;; Only live locals are saved: `$dead` is never read again, and `$late` is written first.
;; RUN: wasm-suspend case.wat --print-ir
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (param $live i32) (param $dead i32) (result i32) (local $late i32)
    (i32.store (i32.const 0) (local.get $dead))
    (call $pause)
    (local.set $late (i32.const 3))
    (i32.add (local.get $live) (local.get $late))))
