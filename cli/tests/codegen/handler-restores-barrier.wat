;; In a module with tail calls no thunk stays on the stack to restore the barrier as an exception
;; passes, so each handler does.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $forward (return_call $pause))
  (func $run (export "run") (result i32)
    (block $caught
      (try_table (catch_all $caught) (call $forward)))
    (i32.const 1)))
