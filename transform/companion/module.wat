;; The companion manages one frame memory. `docs/interface.md` defines its imports and exports.
;;
;;   memory: callee cache | control words | handle table | heap | frames being unwound
;;
;; The control words follow the cache, so that a small heap shares their page.

;; @define HANDLES 16448
;; The highest address at which a helper may start writing, and the end of the heap.
;; @define LIMIT 16384
;; @define TOP 16388
;; The frame being written, and how far: its next words go 8 bytes past WRITE.
;; @define FRAME 16392
;; @define WRITE 16396
;; The address below which the next words are read.
;; @define READ 16400
;; The innermost frame of the segment that is open.
;; @define POSITION 16404

(import "~s" "barrier" (global $barrier (mut i32)))
(import "~s" "version" (global $version (mut i64)))
(import "~s" "memory" (memory 1))
(import "~s" "services" (table 10 funcref))

;; A module with its own frame memory is instantiated first, so it cannot import these.
(elem (i32.const 0) $reserve $commit $open $find_callee $cache_callee
  $acquire_stack $add_stack $enter_stack $leave_stack $next_range)

(start $initialize)
(func $initialize
  (call $update_limit)
  (i32.store offset={TOP} (i32.const 0) (global.get $heap))
  (drop (call $discard)))

(func (export "get_barrier") (result i32) (global.get $barrier))

;; Returns the old barrier. The host has run, so the version moves.
(func (export "swap_barrier") (param $new i32) (result i32)
  (global.set $version (i64.add (global.get $version) (i64.const 1)))
  (global.get $barrier)
  (global.set $barrier (local.get $new)))

;; For hosts that cannot make an uncatchable error themselves.
(func (export "trap") unreachable)

;; One function in two slots, which shows whether the engine makes one object of it.
(table $aliases (export "aliases") 2 funcref)
(elem (table $aliases) (i32.const 0) func $initialize $initialize)
