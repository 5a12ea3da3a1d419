;; Each flag reaches its option.
;; RUN: wasm-suspend app.wasm --report - | json-members options imports
;; RUN: wasm-suspend app.wasm --ignore-imports --report - | json-members imports
;; RUN: wasm-suspend app.wasm --exact-import fs read --report - | json-members imports
;; RUN: wasm-suspend app.wasm --import 'env.*' --exact-import fs read --optimize speed --open-tables --remove trace --add pure --propagate-add --ignore-indirect --unchecked --report - | json-members options
;; RUN: wasm-suspend app.wasm --abi asyncify --only main --memory memory --import-globals --report - | json-members options
;; RUN: wasm-suspend app.wasm --abi asyncify --secondary-memory 3 --export-globals --report - | json-members options
