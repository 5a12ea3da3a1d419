;; `fork` as in WASIX: the host unwinds in an import, copies the memory to a second instance and
;; rewinds both. The memory is imported and shared, and only the buffer uses it.
(module
  (import "env" "fork" (func $fork (result i32)))
  (import "env" "log" (func $log (param i32)))
  (import "env" "memory" (memory 1 1 shared))
  (func $descend (param $depth i32) (result i32)
    (if (result i32) (local.get $depth)
      (then (i32.add (call $descend (i32.sub (local.get $depth) (i32.const 1))) (local.get $depth)))
      (else (call $fork))))
  (func (export "run") (param $depth i32)
    (call $log (i32.const 1))
    (call $log (call $descend (local.get $depth)))))
