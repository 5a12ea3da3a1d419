;; Tasks as in TinyGo: one function launches a task through the table, another rewinds it, and a
;; third both starts the unwinding and stops the rewinding. Each has one caller, so the optimizer
;; would inline it. A task's last pause never returns.
(module
  (import "asyncify" "start_unwind" (func $start_unwind (param i32)))
  (import "asyncify" "stop_unwind" (func $stop_unwind))
  (import "asyncify" "start_rewind" (func $start_rewind (param i32)))
  (import "asyncify" "stop_rewind" (func $stop_rewind))
  (import "env" "log" (func $log (param i32)))
  (memory (export "memory") 1)
  (table funcref (elem $count $count_and_block))
  (global $task (mut i32) (i32.const 0))
  (global $is_rewinding (mut i32) (i32.const 0))

  (func $*task.State.unwind (param $task i32)
    (if (global.get $is_rewinding)
      (then (call $stop_rewind) (global.set $is_rewinding (i32.const 0)))
      (else (call $start_unwind (local.get $task)))))
  (func $*task.State.launch (param $entry i32) (param $argument i32)
    (call_indirect (param i32) (local.get $argument) (local.get $entry))
    (call $stop_unwind))
  (func $*task.State.rewind (param $entry i32)
    (global.set $is_rewinding (i32.const 1))
    (call $start_rewind (global.get $task))
    (call_indirect (param i32) (i32.const 0) (local.get $entry))
    (call $stop_unwind))
  (func $pause (call $*task.State.unwind (global.get $task)) (call $log (i32.const 0)))

  (func $count (param $step i32) (local $value i32)
    (loop $next
      (call $log (local.tee $value (i32.add (local.get $value) (local.get $step))))
      (call $pause)
      (br $next)))
  (func $count_and_block (param $value i32)
    (call $log (local.get $value))
    (call $pause)
    (call $log (i32.mul (local.get $value) (i32.const 2)))
    (call $pause)
    (unreachable))

  ;; The task with table index N has its buffer at 1024 * (N + 1).
  (func $resume (param $entry i32) (param $argument i32)
    (global.set $task (i32.shl (i32.add (local.get $entry) (i32.const 1)) (i32.const 10)))
    (if (i32.load (global.get $task))
      (then (call $*task.State.rewind (local.get $entry)) (return)))
    (i32.store (global.get $task) (i32.add (global.get $task) (i32.const 8)))
    (i32.store offset=4 (global.get $task) (i32.add (global.get $task) (i32.const 1024)))
    (call $*task.State.launch (local.get $entry) (local.get $argument)))
  (func (export "run") (local $turn i32)
    (loop $next
      (call $resume (i32.and (local.get $turn) (i32.const 1)) (i32.add (local.get $turn) (i32.const 5)))
      (br_if $next (i32.lt_u (local.tee $turn (i32.add (local.get $turn) (i32.const 1))) (i32.const 5))))))
