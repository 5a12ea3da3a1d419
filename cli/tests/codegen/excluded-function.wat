;; A function on the remove list traps if a callee unwinds into it.
;; RUN: wasm-suspend case.wat --print-ir --remove excluded
;; RUN: show-code --remove excluded
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $excluded (export "run") (result i32)
    (call $pause)
    (i32.const 1)))
