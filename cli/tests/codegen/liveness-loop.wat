;; `$step` is live after the suspend point only through the back edge.
;; RUN: wasm-suspend case.wat --print-ir
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (param $step i32) (result i32) (local $sum i32) (local $i i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum) (local.get $step)))
      (call $pause)
      (br_if $next (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 3))))
    (local.get $sum)))
