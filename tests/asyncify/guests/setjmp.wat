;; `setjmp`, `longjmp` and a scan of the locals as in ruby.wasm. Each unwinds to the loop in `run`,
;; which calls `main` directly. `longjmp` abandons its buffer and replays that of `setjmp`.
(module
  (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
  (import "asyncify" "stop_unwind" (func $stop_unwind))
  (import "asyncify" "start_rewind" (func $start_rewind (param i32)))
  (import "asyncify" "stop_rewind" (func $stop_rewind))
  (import "env" "log" (func $log (param i32)))
  (memory (export "memory") 1)
  ;; The buffers of setjmp, longjmp and the scan.
  (data (i32.const 1024) "\08\04\00\00\00\08\00\00")
  (data (i32.const 2048) "\08\08\00\00\00\0c\00\00")
  (data (i32.const 3072) "\08\0c\00\00\00\10\00\00")
  (global $rewind_buffer (mut i32) (i32.const 0))
  (global $rewind_position (mut i32) (i32.const 0))
  (global $jump_position (mut i32) (i32.const 0))
  (global $jump_value (mut i32) (i32.const 0))
  (global $pointer (export "pointer") (mut i32) (i32.const 0xabc0))

  (func $setjmp (result i32)
    (if (global.get $rewind_buffer)
      (then (call $stop_rewind) (global.set $rewind_buffer (i32.const 0)))
      (else (global.set $rewind_buffer (i32.const 1024)) (call $start_unwind (i32.const 1024))))
    (global.get $jump_value))
  (func $longjmp (param $value i32)
    (global.set $jump_value (local.get $value))
    (global.set $rewind_buffer (i32.const 1024))
    (i32.store (i32.const 1024) (global.get $jump_position))
    (call $start_unwind (i32.const 2048)))
  ;; Logs whether the pointer is among the words that were saved.
  (func $scan_locals (local $address i32) (local $is_found i32)
    (if (i32.eqz (global.get $rewind_buffer))
      (then (global.set $rewind_buffer (i32.const 3072)) (call $start_unwind (i32.const 3072)) (return)))
    (call $stop_rewind)
    (global.set $rewind_buffer (i32.const 0))
    (local.set $address (i32.const 3080))
    (loop $next
      (local.set $is_found
        (i32.or (local.get $is_found) (i32.eq (i32.load (local.get $address)) (global.get $pointer))))
      (br_if $next (i32.lt_u
        (local.tee $address (i32.add (local.get $address) (i32.const 4))) (global.get $rewind_position))))
    (call $log (local.get $is_found)))

  ;; The optimizer replaces `main` with this duplicate of it.
  (func $duplicate_of_main (call $evaluate (global.get $pointer)) (call $log (i32.const 99)))
  (func $main (call $evaluate (global.get $pointer)) (call $log (i32.const 99)))
  (func $evaluate (param $object i32) (local $value i32)
    (call $log (local.tee $value (call $setjmp)))
    (if (i32.lt_u (local.get $value) (i32.const 20))
      (then (call $longjmp (i32.add (local.get $value) (i32.const 10))) (unreachable)))
    (call $scan_locals)
    (call $log (local.get $object)))

  (func (export "run")
    (loop $next
      (call $main)
      (call $stop_unwind)
      (br_if 1 (i32.eqz (global.get $rewind_buffer)))
      (global.set $rewind_position (i32.load (global.get $rewind_buffer)))
      (global.set $jump_position
        (select (global.get $jump_position) (global.get $rewind_position) (global.get $jump_position)))
      (call $start_rewind (global.get $rewind_buffer))
      (br $next))))
