;; A call through an exported table can reach an uninstrumented function, so it goes through a
;; guard.
;; RUN: show-code
;; RUN: show-code --abi asyncify
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (table (export "table") funcref (elem $suspends))
  (func $suspends (call $pause))
  (func $run (export "run") (result i32)
    (call_indirect (i32.const 0))
    (i32.const 1)))
