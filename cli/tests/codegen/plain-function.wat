;; A function that cannot suspend is copied, and so is a call of it.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $square (param $x i32) (result i32)
    (i32.mul (local.get $x) (local.get $x)))
  (func $run (export "run") (param $x i32) (result i32)
    (call $pause)
    (call $square (local.get $x))))
