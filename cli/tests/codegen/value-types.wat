;; Floats and vectors are saved as integer words, and references as handles.
;; RUN: show-code
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (func $run (export "run") (param $f f32) (param $d f64) (param $r externref)
    (result f32 f64 externref) (local $v v128)
    (local.set $v (f32x4.splat (local.get $f)))
    (call $pause)
    (f32x4.extract_lane 3 (local.get $v)) (local.get $d) (local.get $r)))
