;; A `try_table` is a dispatch scope, so that a resumption is inside it again.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (tag $failure)
  (func $run (export "run") (result i32)
    (block $caught
      (try_table (catch $failure $caught)
        (call $pause)
        (throw $failure)))
    (i32.const 1)))
