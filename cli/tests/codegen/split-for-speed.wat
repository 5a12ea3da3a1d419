;; `--optimize speed` splits a function into a ramp function, which has no resume points, and a
;; resume clone, which has only the code after them.
;; RUN: show-code --optimize speed
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (local.set $x (i32.mul (local.get $x) (i32.const 3)))
    (i32.add (call $read) (local.get $x))))
