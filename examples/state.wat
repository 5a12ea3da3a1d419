;; The example of the Suspender proposal: synchronous code that adds a fetched number to its state.
(module
  (import "js" "init_state" (func $init_state (result f64)))
  (import "js" "compute_delta" (func $compute_delta (result f64)))
  (global $state (mut f64) (f64.const 0))
  (func $init (global.set $state (call $init_state)))
  (start $init)
  (func (export "get_state") (result f64) (global.get $state))
  (func (export "update_state") (result f64)
    (global.set $state (f64.add (global.get $state) (call $compute_delta)))
    (global.get $state)))
