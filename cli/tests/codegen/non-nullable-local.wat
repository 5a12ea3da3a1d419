;; A non-nullable local becomes nullable, since a resumption skips its initialisation. Reads cast it
;; back.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (type $cell (struct (field i32)))
  (func $run (export "run") (param $x i32) (result i32) (local $cell (ref $cell))
    (local.set $cell (struct.new $cell (local.get $x)))
    (call $pause)
    (struct.get $cell 0 (local.get $cell))))
