;; The module that the cases share.
(module
  (import "env" "sleep" (func $sleep (param i32)))
  (import "env" "log" (func $log (param i32)))
  (import "fs" "read" (func $read (result i64)))
  (memory (export "memory") 1)
  (table funcref (elem $tick))
  (func $tick (param i32) (call $sleep (local.get 0)) (call $log (local.get 0)))
  (func $dispatch (call_indirect (param i32) (i32.const 5) (i32.const 0)) (call $trace))
  (func $trace (call $log (i32.const 1)) (drop (call $pure)))
  (func $pure (result i32) (i32.const 7))
  (func $load (export "load") (result i64) (i64.add (call $read) (call $read)))
  (func $main (export "main") (call $dispatch) (call $trace)))
