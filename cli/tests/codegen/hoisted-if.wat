;; An `if` around a suspend point becomes a `br_if` on the opposite condition, out of a block that
;; starts at the top of the function.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (if (i32.ne (local.get $x) (i32.const 10))
      (then (call $pause)))
    (local.get $x)))
