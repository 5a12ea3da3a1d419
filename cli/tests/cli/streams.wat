;; Wasm or WAT, from a file or a pipe, to a file or a pipe, gives the same module.
;; RUN: wasm-suspend app.wasm -o expected; ! cmp -s app.wasm expected
;; RUN: wasm-suspend app.wat | cmp - expected
;; RUN: wasm-suspend < app.wasm | cmp - expected
;; RUN: cat app.wat | wasm-suspend - -o - | cmp - expected
;; RUN: wasm-suspend app.wasm --threads 3 | cmp - expected
;; RUN: wasm-suspend app.wasm -t | sed -n 1p
;; RUN: cp app.wasm ./-odd; wasm-suspend -o 'ödd näme' -- -odd; cmp 'ödd näme' expected
;; RUN: wasm-suspend app.wasm -o app.wasm; cmp app.wasm expected
