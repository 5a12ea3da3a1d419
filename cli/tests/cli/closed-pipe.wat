;; The output is larger than a pipe holds, so the reader is gone before the last write.
;; RUN: printf '(module (memory 9) (data (i32.const 0) "%0500000d"))' 0 > large.wat
;; RUN: wasm-suspend large.wat | true
