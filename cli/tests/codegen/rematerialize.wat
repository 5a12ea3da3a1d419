;; A constant, or a local that is not written in between, is evaluated again instead of spilled. The
;; second `local.get $p` is spilled, because `$p` changes before its consumer.
;; RUN: wasm-suspend case.wat --print-ir
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $p i32) (result i32)
    (i32.store (i32.const 16) (call $read))
    (local.set $p (i32.xor (local.get $p) (call $read)))
    (i32.sub (local.get $p) (local.tee $p (call $read)) (drop (call $read)))))
