;; A suspend point in a legacy handler saves the exception, and a resumption throws it again to
;; enter the handler.
;; engine node26
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (tag $failure (param i32))
  (func $run (export "run") (param $x i32) (result i32)
    try (result i32)
      (throw $failure (local.get $x))
    catch $failure
      (call $pause)
      (i32.add (i32.const 1))
    end))
