;; Waits for a message beneath `$depth` frames, and returns it plus the sum of 1 to `$depth`.
;; A depth above 1,000 traps after the wait.
(module
  (import "host" "receive" (func $receive (result i32)))
  (memory 1)
  (func $descend (param $depth i32) (result i32)
    (if (i32.eqz (local.get $depth)) (then (return (call $receive))))
    (i32.add (call $descend (i32.sub (local.get $depth) (i32.const 1))) (local.get $depth)))
  (func (export "handle") (param $depth i32) (result i32) (local $result i32)
    (i32.store (i32.const 0) (local.get $depth))
    (local.set $result (call $descend (local.get $depth)))
    (if (i32.gt_u (i32.load (i32.const 0)) (i32.const 1000)) (then unreachable))
    (local.get $result)))
