;; An operand below a suspend point is spilled to a new local and reloaded by its consumer.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (i32.sub (i32.mul (local.get $x) (local.get $x)) (call $read))))
