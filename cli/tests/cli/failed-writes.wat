;; A write that fails changes no file and leaves none behind.
;; RUN: printf '(module (memory 1) (data (i32.const 0) "%09000d"))' 0 > large.wat
;; RUN: echo old module > out; echo old report > report; mkdir folder
;; FAIL: wasm-suspend app.wasm --report report -o missing/out
;; FAIL: wasm-suspend app.wasm -o folder
;; A size limit stands in for a full disk. The report fits, and the module does not.
;; FAIL: trap '' XFSZ; ulimit -f 4; wasm-suspend large.wat --report report -o out
;; RUN: cat out report; ls -A
;; Without the trap, the process is killed in the middle of the write.
;; RUN: (ulimit -c 0 -f 4; wasm-suspend large.wat -o out || echo killed) 2> errors; cat out
