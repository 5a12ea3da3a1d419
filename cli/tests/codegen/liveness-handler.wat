;; `$fallback` is live after the suspend point only through the handler.
;; RUN: wasm-suspend case.wat --print-ir
(module
  (import "env" "pause" (func $pause))
  (memory (export "memory") 1)
  (tag $failure)
  (func $fail (throw $failure))
  (func $run (export "run") (param $fallback i32) (result i32)
    (block $caught
      (try_table (catch $failure $caught)
        (call $pause)
        (call $fail))
      (return (i32.const 0)))
    (local.get $fallback)))
