;; Under Binaryen's ABI the resume point precedes the unwind check, because the callees are rewound
;; first and may unwind again. The host starts a rewind by calling the export.
;; RUN: show-code --abi asyncify
(module
  (import "env" "read" (func $read (result i32)))
  (memory (export "memory") 1)
  (func $run (export "run") (param $x i32) (result i32)
    (i32.add (call $read) (local.get $x))))
