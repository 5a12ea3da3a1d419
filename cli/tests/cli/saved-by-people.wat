;; RUN: wasm-suspend case.wat --import env.größe --import env.wait -o expected
;; RUN: printf '\xef\xbb\xbf  env.größe \r\n\r\n\tenv.wait\r\n\r\n' > list; wasm-suspend case.wat --import @list | cmp - expected
;; RUN: (printf '\xef\xbb\xbf\r\n'; sed 's/$/ \r/' case.wat) | wasm-suspend --import @list | cmp - expected
;; RUN: iconv -f UTF-8 -t UTF-16LE list > wide; iconv -f UTF-8 -t UTF-16 case.wat | wasm-suspend --import @wide | cmp - expected
;; RUN: iconv -f UTF-8 -t UTF-16BE list > wide; wasm-suspend case.wat --import @wide | cmp - expected
;; FAIL: printf 'env.gr\xf6\xdfe' > list; wasm-suspend case.wat --import @list
;; FAIL: printf 'env.wait' | iconv -t UTF-16LE > list; wasm-suspend case.wat --import @list
;; RUN: echo > list; wasm-suspend case.wat --import @list -o out
(module
  (import "env" "größe" (func))
  (import "env" "wait" (func))
  (import "env" "other" (func))
  (func (export "run") (call 0) (call 1) (call 2)))
