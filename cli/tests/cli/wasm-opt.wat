;; The command lines of Ruby, TinyGo and WASIX.
;; RUN: wasm-suspend --asyncify -O3 -g --pass-arg=asyncify-ignore-imports app.wasm -o out; wasm-suspend app.wasm --abi asyncify --ignore-imports | cmp - out
;; RUN: wasm-suspend --asyncify -Oz -g app.wasm --output out; wasm-suspend app.wasm --abi asyncify | cmp - out
;; RUN: wasm-suspend app.wasm --enable-threads --disable-gc -all -mvp -ol 2 --shrink-level=1 --asyncify | cmp - out
;; RUN: wasm-suspend app.wasm --asyncify -S | sed -n 1p
;;
;; Each key, old names too. The last value for a key counts.
;; RUN: wasm-suspend app.wasm --asyncify --pass-arg=asyncify-imports@env.log --pass-arg 'asyncify-imports@env.sleep, fs.*' -pa asyncify-blacklist@trace,load -pa=asyncify-addlist@pure -pa asyncify-propagate-addlist -pa asyncify-ignore-indirect -pa asyncify-asserts -pa asyncify-relocatable -pa asyncify-memory@memory --report - | json-members options
;; RUN: wasm-suspend app.wasm --asyncify -pa asyncify-imports@ -pa asyncify-whitelist@main -pa asyncify-export-globals -pa asyncify-in-secondary-memory -pa asyncify-secondary-memory-size@2 --report - | json-members options
;;
;; A stock list gets warnings, and anything else is refused by name.
;; RUN: wasm-suspend app.wasm -o out --asyncify --pass-arg=asyncify-imports@env.sleep,env.invoke_*
;; FAIL: wasm-suspend app.wasm --asyncify --strip-debug
;; FAIL: wasm-suspend app.wasm --asyncify -tnh
;; FAIL: wasm-suspend app.wasm --asyncify --pass-arg=directize-initial-contents-immutable
;; FAIL: wasm-suspend app.wasm --asyncify --pass-arg=asyncify-import@env.sleep
;; FAIL: wasm-suspend app.wasm --asyncify --pass-arg
;; FAIL: wasm-suspend app.wasm --pass-arg=asyncify-imports@env.sleep
;; FAIL: wasm-suspend app.wasm -O2
