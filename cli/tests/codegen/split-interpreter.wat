;; A loop with a wide `br_table` and 400 phis is split. At the loop header the resume clone passes
;; the live locals to the ramp function through globals.
;; RUN: wasm-suspend case.wat --print-ir | grep -E '^function|OSR'
;; RUN: show-code | grep -E '^\(func|loop|osr|handover|call \$run' | uniq -c
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (result i32)
    (local $pc i32) (local i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
    (loop $next
      (block $skip
        (block $execute
          (br_table
            0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1
            0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 1 0 (local.get $pc)))
      (call $pause) (call $pause) (call $pause) (call $pause) (call $pause) (call $pause)
      (call $pause) (call $pause) (call $pause) (call $pause) (call $pause) (call $pause)
      (call $pause) (call $pause) (call $pause) (call $pause) (call $pause) (call $pause)
      (call $pause) (call $pause))
      (local.set 1 (i32.add (local.get 1) (local.get $pc)))
      (br_if $next (i32.lt_u (local.tee $pc (i32.add (local.get $pc) (i32.const 1))) (i32.const 3))))
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5)
      (local.get 6) (local.get 7) (local.get 8) (local.get 9) (local.get 10) (local.get 11)
      (local.get 12) (local.get 13) (local.get 14) (local.get 15) (local.get 16) (local.get 17)
      (local.get 18) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add)
      (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add) (i32.add)
      (i32.add) (i32.add)))
