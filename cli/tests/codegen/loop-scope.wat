;; A loop is a dispatch scope: a resumption enters at its top and dispatches again. `$inner` lives
;; only inside the loop, so it is restored there.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (result i32) (local $i i32) (local $inner i32)
    (loop $next
      (local.set $inner (i32.mul (local.get $i) (i32.const 4)))
      (i32.store (local.get $inner) (call $read))
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 3))))
    (local.get $i)))
