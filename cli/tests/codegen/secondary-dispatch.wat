;; Eight locals are live across seven suspend points in a row. A secondary dispatch point gives each
;; of them one phi instead of six.
;; RUN: wasm-suspend case.wat --print-ir
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (result i32)
    (local $a i32) (local $b i32) (local $c i32) (local $d i32)
    (local $e i32) (local $f i32) (local $g i32) (local $h i32)
    (local.set $a (i32.const 1))
    (local.set $b (i32.const 2))
    (local.set $c (i32.const 4))
    (local.set $d (i32.const 8))
    (local.set $e (i32.const 16))
    (local.set $f (i32.const 32))
    (local.set $g (i32.const 64))
    (local.set $h (i32.const 128))
    (call $pause) (call $pause) (call $pause) (call $pause) (call $pause) (call $pause) (call $pause)
    (local.get $a) (local.get $b) (local.get $c) (local.get $d)
    (local.get $e) (local.get $f) (local.get $g) (local.get $h)
    (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add)))
