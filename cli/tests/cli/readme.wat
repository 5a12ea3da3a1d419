;; Each `.wat` file here is a test. Its RUN lines are Bash commands that must succeed, and its FAIL
;; lines ones that must not. They run in turn, in a new directory that holds this file as `case.wat`
;; and `../app.wat` as `app.wat` and `app.wasm`.
;;
;; The `.out` file beside it holds what they print, with `!` before standard error. To write it
;; anew, run `BLESS=1 cargo test --workspace --test cli`, and read the difference. Keep sizes out of
;; it, so that a change to the rewriter leaves it alone.
;;
;; RUN: wasm-suspend case.wat --why run
;; FAIL: wasm-suspend missing.wasm
(module
  (import "env" "wait" (func $wait))
  (func (export "run") (call $wait)))
