;; FAIL: wasm-suspend app.wasm --imprt env.sleep
;; FAIL: wasm-suspend app.wasm --optimize size
;; FAIL: wasm-suspend app.wasm --import-globals
;; FAIL: wasm-suspend app.wasm --only main --remove tick
;; FAIL: wasm-suspend app.wasm -o out --report ./out
;; FAIL: wasm-suspend app.wasm -o out --report app.wasm
;; FAIL: wasm-suspend app.wasm -o - --why main
;; FAIL: wasm-suspend app.wasm --output-source-map map
;; RUN: ls
