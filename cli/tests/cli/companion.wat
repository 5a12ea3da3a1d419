;; It needs no input, and is the same with one.
;; RUN: wasm-suspend --companion alone; head -c 4 alone | tail -c 3; echo
;; RUN: wasm-suspend app.wasm -o out --companion beside; cmp alone beside; test -s out
