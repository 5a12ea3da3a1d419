;; RUN: wasm-suspend app.wasm --import env.sleep --why main --why 'tr*' --why 3
;; RUN: wasm-suspend app.wasm --add pure --why pure -o out; test -s out
;; RUN: wasm-suspend app.wasm --import env.sleep -o out --verbose 2>&1 | sed 's/: [0-9].*/: SIZES/'
;; RUN: wasm-suspend app.wasm --import env.sleep --optimize speed --report - | sed -E 's/(Bytes": )[1-9][0-9]*/\1N/'
;; Any name stays one JSON string.
;; RUN: wasm-suspend case.wat --report - | json-members imports
(module (import "a\"b" "c\\d\n\00é" (func)))
