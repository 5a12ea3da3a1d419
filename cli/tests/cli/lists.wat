;; On one line, commas separate names except in brackets. On several, only line ends do.
;; RUN: wasm-suspend case.wat --asyncify -pa 'asyncify-removelist@f<a, b>(int, int),größe' --report - | json-members options.remove
;; RUN: echo 'f<a, b>(int, int), größe' > one; wasm-suspend case.wat --asyncify -pa asyncify-removelist@@one --report - | json-members options.remove
;; RUN: printf 'operator<(a, b)\ngröße' > several; wasm-suspend case.wat --remove @several --report - | json-members options.remove
;; FAIL: wasm-suspend case.wat --asyncify -pa 'asyncify-removelist@operator<(a, b),größe'
;; RUN: wasm-suspend case.wat --import @@scope/host.wait --report - | json-members imports
;; FAIL: wasm-suspend case.wat --import @scope/host.wait
(module
  (import "@scope/host" "wait" (func))
  (func $"f<a, b>(int, int)")
  (func $"operator<(a, b)")
  (func $"größe"))
