;; A call whose results are returned at once needs no unwind check and no frame.
;; RUN: show-code
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (if (result i32) (local.get $x)
      (then (call $read))
      (else (i32.const 0)))))
