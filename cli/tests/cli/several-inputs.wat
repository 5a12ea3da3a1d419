;; Each output equals that of a command with one input.
;; RUN: mkdir lib; cp app.wasm lib/side.so; cp case.wat other.wat; wasm-suspend app.wasm -o expected
;; RUN: wasm-suspend app.wasm lib/side.so other.wat --out-dir dist/new; ls dist/new; cmp dist/new/side.so expected; wasm-suspend other.wat | cmp - dist/new/other.wasm
;; RUN: wasm-suspend app.wasm other.wat --out-dir text -t; ls text
;; RUN: cp app.wasm a.wasm; cp app.wasm b.wasm; wasm-suspend --in-place a.wasm b.wasm; cmp a.wasm expected; cmp b.wasm expected
;; A warning names its input.
;; RUN: wasm-suspend app.wasm other.wat --out-dir dist --abi asyncify --import env.sleep --import 'fs.*'
;;
;; After a failure nothing is written.
;; FAIL: cp app.wasm c.wasm; wasm-suspend --in-place c.wasm a.wasm
;; FAIL: wasm-suspend --in-place c.wasm other.wat
;; FAIL: wasm-suspend c.wasm missing.wasm --out-dir never
;; RUN: cmp c.wasm app.wasm; cmp other.wat case.wat; test ! -e never
;; FAIL: wasm-suspend app.wasm --out-dir expected
;;
;; FAIL: wasm-suspend app.wasm c.wasm -o out.wasm 2>&1 | sed -n 1p
;; FAIL: wasm-suspend app.wasm app.wat --out-dir dist 2>&1 | sed -n 1p
;; FAIL: wasm-suspend app.wasm - --out-dir dist 2>&1 | sed -n 1p
;; FAIL: wasm-suspend app.wasm c.wasm --in-place --report report.json 2>&1 | sed -n 1p
(module
  (import "env" "sleep" (func $sleep))
  (func (export "run") (call $sleep) (call $sleep)))
