;; Each gets a message that names the cause, and the output stays as it was.
;; RUN: echo old > out
;; FAIL: touch new.wasm; wasm-suspend new.wasm -o out
;; FAIL: head -c 40 app.wasm > cut.wasm; wasm-suspend cut.wasm -o out
;; FAIL: head -c 3 app.wasm | wasm-suspend -o out
;; FAIL: gzip < app.wasm > app.gz; wasm-suspend app.gz -o out
;; FAIL: echo '<!doctype html>' | wasm-suspend -o out
;; FAIL: echo '(module (func (call $absent)))' > typo.wat; wasm-suspend typo.wat -o out
;; FAIL: echo '(module (func (result i32)))' | wasm-suspend -o out
;; FAIL: echo '(component)' | wasm-suspend -o out
;; FAIL: echo '(module (@custom "linking" "\02"))' | wasm-suspend -o out
;; FAIL: wasm-suspend app.wasm | wasm-suspend -o out
;; FAIL: wasm-suspend app.wasm --asyncify | wasm-suspend --asyncify -o out
;; FAIL: wasm-suspend . -o out
;; FAIL: wasm-suspend app.wasm --import env.slep -o out
;; FAIL: wasm-suspend app.wasm --why mian -o out
;; RUN: cat out
