;; A direct-mapped cache of the table slots that the shim has classified since the host last ran.
;;
;;   entry: stamp (i64) | slot | instance id << 1 | whether the callee is that instance's own

(func $get_entry (param $id i32) (param $slot i32) (result i32)
  (i32.shl
    (i32.and (i32.add (local.get $slot) (i32.mul (local.get $id) (i32.const 389))) (i32.const 1023))
    (i32.const 4)))

;; Returns what `classify_callee` returned, 0 or -1, or else 1 for a miss.
(func $find_callee (export "find_callee") (param $stamp i64) (param $id i32) (param $slot i32)
  (result i32) (local $entry i32) (local $owner i32)
  (local.set $entry (call $get_entry (local.get $id) (local.get $slot)))
  (local.set $owner (i32.load offset=12 (local.get $entry)))
  (select
    (i32.sub (i32.const 0) (i32.and (local.get $owner) (i32.const 1)))
    (i32.const 1)
    (i32.and
      (i64.eq (i64.load (local.get $entry)) (local.get $stamp))
      (i32.and
        (i32.eq (i32.load offset=8 (local.get $entry)) (local.get $slot))
        (i32.eq (i32.shr_u (local.get $owner) (i32.const 1)) (local.get $id))))))

;; Returns `$kind`. A barrier is not cached, since the version moves when its call returns.
(func $cache_callee (export "cache_callee")
  (param $stamp i64) (param $id i32) (param $slot i32) (param $kind i32) (result i32)
  (local $entry i32)
  (if (i32.le_s (local.get $kind) (i32.const 0)) (then
    (i64.store (local.tee $entry (call $get_entry (local.get $id) (local.get $slot)))
      (local.get $stamp))
    (i32.store offset=8 (local.get $entry) (local.get $slot))
    (i32.store offset=12 (local.get $entry)
      (i32.sub (i32.shl (local.get $id) (i32.const 1)) (local.get $kind)))))
  (local.get $kind))
