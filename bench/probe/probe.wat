;; The module of the microbenchmarks. Its results depend on every frame and every import call,
;; so a wrong resumption shows.
(module
  (import "host" "wait" (func $wait (param i32) (result i32)))
  (import "host" "plain" (func $plain (param i32) (result i32)))
  (memory (export "memory") 32)

  ;; Adds `depth` frames, each with two live values, and waits `count` times beneath them.
  (func $repeated (export "repeated") (param $depth i32) (param $count i32) (result i32)
    (local $sum i32)
    (if (local.get $depth)
      (then
        (local.set $sum
          (call $repeated (i32.sub (local.get $depth) (i32.const 1)) (local.get $count)))
        (return
          (i32.add (i32.rotl (local.get $sum) (local.get $depth)) (local.get $count)))))
    (block $done
      (loop $next
        (br_if $done (i32.eqz (local.get $count)))
        (local.set $sum (i32.add (call $wait (local.get $count)) (local.get $sum)))
        (local.set $count (i32.sub (local.get $count) (i32.const 1)))
        (br $next)))
    (local.get $sum))

  ;; Waits `count` times, each time beneath `depth` new frames.
  (func (export "fresh") (param $depth i32) (param $count i32) (result i32)
    (local $sum i32)
    (loop $next
      (local.set $sum
        (i32.add (call $repeated (local.get $depth) (i32.const 1)) (local.get $sum)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum))

  ;; Calls `count` times an import that never waits.
  (func (export "call_plain") (param $count i32) (result i32)
    (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (call $plain (local.get $count)) (local.get $sum)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum)))
