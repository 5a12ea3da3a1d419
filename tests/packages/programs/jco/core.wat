;; The string argument makes the component reach its import through a table of trampolines.
(module
  (import "test:records/host" "fetch-record" (func $fetch_record (param i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 0) "onethree")
  (data (i32.const 8) "PADDING")
  (func (export "sum-records") (result i32)
    (i32.add
      (i32.mul (call $fetch_record (i32.const 0) (i32.const 3)) (i32.const 100))
      (call $fetch_record (i32.const 3) (i32.const 5)))))
