;; Two suspend points with different live sets get a save block each, under a root that saves the
;; local they share.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (param $shared i32) (param $a i32) (param $b i32) (param $c i32)
    (param $d i64) (param $e i64) (param $f i64) (result i32)
    (if (i32.and (local.get $shared) (i32.const 1))
      (then
        (call $pause)
        (i32.store (i32.const 0) (i32.add (local.get $a) (i32.mul (local.get $b) (local.get $c)))))
      (else
        (call $pause)
        (i64.store (i32.const 0) (i64.add (local.get $d) (i64.mul (local.get $e) (local.get $f))))))
    (local.get $shared)))
