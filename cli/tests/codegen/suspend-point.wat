;; A suspend point gets an unwind check, a save block for the live local, and a resume point.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (i32.add (call $read) (local.get $x))))
