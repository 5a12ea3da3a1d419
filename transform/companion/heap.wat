;; Keeps each segment's frames in one block of a compacting heap.
;;
;;   block: handle, or 0 if free | size | offset of the innermost frame | slack | frame*
;;
;; Blocks are allocated at TOP. When the memory is full they slide down over the free ones, and it
;; grows until a fifth of it is free, which makes the sliding amortized constant time per byte. A
;; block has at most a quarter of slack after that, and one that outgrows it is copied, so the
;; memory stays within 1.25 * (1 + 1.25) = 2.8 times the peak of live frames.
;;
;; A handle is the address of a word that holds its block's offset in the heap.
;;
;; An engine may stop a function at a call, at a loop header or after `memory.copy`, when fuel, time
;; or stack runs out. The heap is consistent at each of those.

;; @define BLOCK_SIZE 4
;; @define BLOCK_CURSOR 8
;; @define BLOCK_HEADER 12
;; More than one helper writes, so that each compares with LIMIT once, afterwards.
;; @define MARGIN 256
;; @define MAX_SEGMENT_BYTES 16777216
;; @define OUT_OF_MEMORY 1
;; @define STACK_OVERFLOW 2

(global $heap (mut i32) (i32.const 16512))
;; The first handle that was never used, and the head of the list of released ones.
(global $next_handle (mut i32) (i32.const {HANDLES}))
(global $free_handle (mut i32) (i32.const 0))
(global $used (mut i32) (i32.const 0))
;; The offsets between which an unfinished compaction has left no blocks.
(global $gap_start (mut i32) (i32.const 0))
(global $gap_end (mut i32) (i32.const 0))
;; The block whose offset of the innermost frame is out of date while POSITION moves, or 0.
(global $open_block (mut i32) (i32.const 0))
(global $failure (mut i32) (i32.const 0))

(func (export "get_used_bytes") (result i32) (global.get $used))

(func $update_limit
  (i32.store offset={LIMIT} (i32.const 0)
    (i32.sub (i32.shl (memory.size) (i32.const 16)) (i32.const {MARGIN}))))

(func $fail (param $failure i32)
  (global.set $failure (local.get $failure))
  unreachable)

;; Drops the frames of an unwinding that failed, and returns the cause if it was the companion's.
(func $discard (export "discard") (result i32)
  (call $set_top (i32.load offset={TOP} (i32.const 0)))
  (global.get $failure)
  (global.set $failure (i32.const 0)))

;; Has the next unwinding write where the frames of a block at `$top` would be.
(func $set_top (param $top i32)
  (i32.store offset={TOP} (i32.const 0) (local.get $top))
  (i32.store offset={FRAME} (i32.const 0)
    (local.tee $top (i32.add (local.get $top) (i32.const {BLOCK_HEADER}))))
  (i32.store offset={WRITE} (i32.const 0) (local.get $top)))

(func $close
  (if (global.get $open_block) (then
    (i32.store offset={BLOCK_CURSOR} (global.get $open_block)
      (i32.sub (i32.load offset={POSITION} (i32.const 0)) (global.get $open_block)))
    (global.set $open_block (i32.const 0)))))

;; The bytes above TOP that an unwinding has written.
(func $get_unwound_bytes (result i32)
  (i32.add (i32.const 8)
    (i32.sub (i32.load offset={WRITE} (i32.const 0)) (i32.load offset={TOP} (i32.const 0)))))

;; Moves everything from `$from` on to `$to`: the whole heap up, or the frames being unwound down.
(func $move_top (param $to i32) (param $from i32) (local $shift i32) (local $end i32)
  (local.set $shift (i32.sub (local.get $to) (local.get $from)))
  (local.set $end (i32.load offset={WRITE} (i32.const 0)))
  (i32.store offset={WRITE} (i32.const 0) (i32.add (local.get $end) (local.get $shift)))
  (i32.store offset={FRAME} (i32.const 0)
    (i32.add (i32.load offset={FRAME} (i32.const 0)) (local.get $shift)))
  (i32.store offset={TOP} (i32.const 0)
    (i32.add (i32.load offset={TOP} (i32.const 0)) (local.get $shift)))
  (global.set $heap (i32.add (global.get $heap)
    (select (local.get $shift) (i32.const 0) (i32.gt_s (local.get $shift) (i32.const 0)))))
  (memory.copy (local.get $to) (local.get $from)
    (i32.add (i32.sub (local.get $end) (local.get $from)) (i32.const 8))))

(func $get_block (param $handle i32) (result i32)
  (i32.add (global.get $heap) (i32.load (local.get $handle))))

;; A quarter more, in whole words.
(func $add_slack (param $bytes i32) (result i32)
  (i32.add (local.get $bytes)
    (i32.and (i32.shr_u (local.get $bytes) (i32.const 2)) (i32.const -4))))

(func $compact
  (local $from i32) (local $to i32) (local $handle i32) (local $size i32) (local $bytes i32)
  (local $new_size i32) (local $top i32)
  (call $close)
  ;; A dispatcher that is running opens its segment again when the version has moved.
  (global.set $version (i64.add (global.get $version) (i64.const 1)))
  (if (i32.eq (global.get $gap_start) (global.get $gap_end))
    (then (global.set $gap_start (i32.const 0)) (global.set $gap_end (i32.const 0))))
  (local.set $top (i32.load offset={TOP} (i32.const 0)))
  (loop $next
    (local.set $from (i32.add (global.get $heap) (global.get $gap_end)))
    (local.set $to (i32.add (global.get $heap) (global.get $gap_start)))
    (if (i32.lt_u (local.get $from) (local.get $top)) (then
      (local.set $size (i32.load offset={BLOCK_SIZE} (local.get $from)))
      (local.set $bytes
        (i32.sub (local.get $size) (i32.load offset={BLOCK_CURSOR} (local.get $from))))
      (local.set $new_size (i32.add (call $add_slack (local.get $bytes)) (i32.const {BLOCK_HEADER})))
      (if (i32.gt_u (local.get $new_size) (local.get $size))
        (then (local.set $new_size (local.get $size))))
      (global.set $gap_end (i32.add (global.get $gap_end) (local.get $size)))
      (br_if $next (i32.eqz (local.tee $handle (i32.load (local.get $from)))))
      (i32.store (local.get $handle) (global.get $gap_start))
      (i32.store (local.get $to) (local.get $handle))
      (i32.store offset={BLOCK_SIZE} (local.get $to) (local.get $new_size))
      (i32.store offset={BLOCK_CURSOR} (local.get $to)
        (i32.sub (local.get $new_size) (local.get $bytes)))
      (global.set $gap_start (i32.add (global.get $gap_start) (local.get $new_size)))
      (global.set $used
        (i32.sub (global.get $used) (i32.sub (local.get $size) (local.get $new_size))))
      (br_if $next (i32.eq (global.get $gap_start) (global.get $gap_end)))
      (memory.copy
        (i32.sub (i32.add (local.get $to) (local.get $new_size)) (local.get $bytes))
        (i32.sub (i32.add (local.get $from) (local.get $size)) (local.get $bytes))
        (local.get $bytes))
      (br $next))))
  (global.set $gap_end (global.get $gap_start))
  (call $move_top (local.get $to) (local.get $top)))

;; Grows the memory so that `$address` is within LIMIT. Returns 0 if it cannot.
(func $grow (param $address i32) (result i32) (local $pages i32)
  (local.set $pages
    (i32.add (i32.shr_u (i32.add (local.get $address) (i32.const {MARGIN})) (i32.const 16))
      (i32.const 1)))
  ;; Addresses stay positive.
  (if (i32.gt_u (local.get $pages) (i32.const 32768)) (then (return (i32.const 0))))
  (if (i32.gt_u (local.get $pages) (memory.size)) (then
    (if (i32.lt_s (memory.grow (i32.sub (local.get $pages) (memory.size))) (i32.const 0))
      (then (return (i32.const 0))))))
  (call $update_limit)
  (i32.const 1))

;; For a frame helper that has passed LIMIT. Returns the cursor, which may have moved.
(func $reserve (export "reserve") (result i32)
  (drop (call $reserve_bytes (call $get_unwound_bytes)))
  (i32.load offset={FRAME} (i32.const 0)))

;; Makes room for `$bytes` above TOP, and returns `$bytes`.
(func $reserve_bytes (param $bytes i32) (result i32) (local $address i32)
  (if (i32.gt_u (i32.add (i32.load offset={TOP} (i32.const 0)) (local.get $bytes))
                (i32.load offset={LIMIT} (i32.const 0))) (then
    (call $compact)
    (local.set $address (i32.add (i32.load offset={TOP} (i32.const 0)) (local.get $bytes)))
    (if (i32.eqz (call $grow (call $add_slack (local.get $address)))) (then
      (if (i32.eqz (call $grow (local.get $address)))
        (then (call $fail (i32.const {OUT_OF_MEMORY}))))))))
  (local.get $bytes))

;; Makes sure that a handle is free, by moving the heap up if the table is full.
(func $reserve_handle (local $shift i32)
  (br_if 0 (i32.or (global.get $free_handle)
    (i32.lt_u (global.get $next_handle) (global.get $heap))))
  ;; At least an eighth of the heap, so that moving it is amortized.
  (local.set $shift
    (i32.and
      (i32.add (i32.const 64)
        (i32.shr_u (i32.sub (i32.load offset={TOP} (i32.const 0)) (i32.const {HANDLES}))
          (i32.const 3)))
      (i32.const -4)))
  (drop (call $reserve_bytes (i32.add (local.get $shift) (call $get_unwound_bytes))))
  (global.set $version (i64.add (global.get $version) (i64.const 1)))
  (call $move_top (i32.add (global.get $heap) (local.get $shift)) (global.get $heap)))

;; Puts the frames that were unwound up to `$cursor` in front of a segment's, or in a new segment if
;; `$handle` is 0. Returns the handle, which stays 0 if there are no frames.
(func $commit (export "commit") (param $handle i32) (param $cursor i32) (result i32)
  (local $bytes i32) (local $block i32) (local $offset i32) (local $to i32) (local $from i32)
  (local.set $from (i32.add (i32.load offset={TOP} (i32.const 0)) (i32.const {BLOCK_HEADER})))
  (local.set $bytes (i32.sub (local.get $cursor) (local.get $from)))
  (if (i32.le_s (local.get $bytes) (i32.const 0)) (then (return (local.get $handle))))
  (call $close)
  (block $allocate
    (br_if $allocate (i32.eqz (local.get $handle)))
    (local.set $block (i32.add (global.get $heap) (i32.load (local.get $handle))))
    (local.set $offset
      (i32.sub (i32.load offset={BLOCK_CURSOR} (local.get $block)) (local.get $bytes)))
    (br_if $allocate (i32.lt_s (local.get $offset) (i32.const {BLOCK_HEADER})))
    (i32.store offset={BLOCK_CURSOR} (local.get $block) (local.get $offset))
    (i32.store offset={FRAME} (i32.const 0) (local.get $from))
    (i32.store offset={WRITE} (i32.const 0) (local.get $from))
    (local.set $to (i32.add (local.get $block) (local.get $offset)))
    ;; `memory.copy` is a call into the engine, which a few words are not worth.
    (if (i32.gt_u (local.get $bytes) (i32.const 64)) (then
      (memory.copy (local.get $to) (local.get $from) (local.get $bytes))
      (return (local.get $handle))))
    (loop $word
      (local.set $bytes (i32.sub (local.get $bytes) (i32.const 4)))
      (i32.store (i32.add (local.get $to) (local.get $bytes))
        (i32.load (i32.add (local.get $from) (local.get $bytes))))
      (br_if $word (local.get $bytes)))
    (return (local.get $handle)))
  (call $prepend (local.get $handle) (local.get $bytes) (i32.const {MAX_SEGMENT_BYTES})))

;; Makes a block of the `$bytes` that were written above TOP and the contents of the old block.
(func $prepend (param $handle i32) (param $bytes i32) (param $max_bytes i32) (result i32)
  (local $old i32) (local $old_bytes i32) (local $size i32) (local $offset i32) (local $block i32)
  (if (local.get $handle)
    (then
      (local.set $old (call $get_block (local.get $handle)))
      (local.set $old_bytes (i32.sub (i32.load offset={BLOCK_SIZE} (local.get $old))
        (i32.load offset={BLOCK_CURSOR} (local.get $old)))))
    (else (call $reserve_handle)))
  (local.set $size (local.tee $offset (i32.add (local.get $bytes) (local.get $old_bytes))))
  (if (i32.gt_u (local.get $size) (local.get $max_bytes))
    (then (call $fail (i32.const {STACK_OVERFLOW}))))
  ;; Most calls never outgrow their first block, so only later ones get slack.
  (if (local.get $handle) (then (local.set $size (call $add_slack (local.get $size)))))
  (local.set $size (call $reserve_bytes (i32.add (local.get $size) (i32.const {BLOCK_HEADER}))))
  (local.set $offset (i32.sub (local.get $size) (local.get $offset)))
  (local.set $block (i32.load offset={TOP} (i32.const 0)))
  (if (local.get $handle)
    (then
      (memory.copy (i32.add (local.get $block) (local.get $offset))
        (i32.add (local.get $block) (i32.const {BLOCK_HEADER})) (local.get $bytes))
      (local.set $old (call $get_block (local.get $handle)))
      (memory.copy (i32.sub (i32.add (local.get $block) (local.get $size)) (local.get $old_bytes))
        (i32.add (local.get $old) (i32.load offset={BLOCK_CURSOR} (local.get $old)))
        (local.get $old_bytes))
      (i32.store (local.get $old) (i32.const 0))
      (global.set $used
        (i32.sub (global.get $used) (i32.load offset={BLOCK_SIZE} (local.get $old)))))
    (else
      (if (local.tee $handle (global.get $free_handle))
        (then (global.set $free_handle (i32.load (local.get $handle))))
        (else (global.set $next_handle
          (i32.add (local.tee $handle (global.get $next_handle)) (i32.const 4)))))))
  (i32.store (local.get $handle) (i32.sub (local.get $block) (global.get $heap)))
  (i32.store (local.get $block) (local.get $handle))
  (i32.store offset={BLOCK_SIZE} (local.get $block) (local.get $size))
  (i32.store offset={BLOCK_CURSOR} (local.get $block) (local.get $offset))
  (global.set $used (i32.add (global.get $used) (local.get $size)))
  (i32.store offset={TOP} (i32.const 0)
    (local.tee $block (i32.add (local.get $block) (local.get $size))))
  (i32.store offset={FRAME} (i32.const 0)
    (local.tee $block (i32.add (local.get $block) (i32.const {BLOCK_HEADER}))))
  (i32.store offset={WRITE} (i32.const 0) (local.get $block))
  (local.get $handle))

;; Returns a handle for a new block of `$bytes` zeros, in front of the old block's contents.
(func $extend (export "extend") (param $handle i32) (param $bytes i32) (result i32)
  (call $close)
  (local.set $handle (call $prepend (local.get $handle) (local.get $bytes) (i32.const 0x40000000)))
  (memory.fill (call $open (local.get $handle)) (drop) (drop) (i32.const 0) (local.get $bytes))
  (local.get $handle))

;; Returns the addresses between which a segment's frames are, and the first one's header.
(func $open (export "open") (param $handle i32) (result i32 i32 i64)
  (local $block i32) (local $cursor i32)
  (if (i32.eqz (local.get $handle)) (then (return (i32.const 0) (i32.const 0) (i64.const 0))))
  (call $close)
  (local.set $block (i32.add (global.get $heap) (i32.load (local.get $handle))))
  (local.set $cursor (i32.add (local.get $block) (i32.load offset={BLOCK_CURSOR} (local.get $block))))
  (global.set $open_block (local.get $block))
  (i32.store offset={POSITION} (i32.const 0) (local.get $cursor))
  (local.get $cursor)
  (i32.add (local.get $block) (i32.load offset={BLOCK_SIZE} (local.get $block)))
  (i64.load (local.get $cursor)))

;; Repeating the last release does nothing, so a host that cannot tell whether it ran may retry it.
(func (export "release") (param $handle i32) (local $block i32) (local $size i32)
  (br_if 0 (i32.eqz (local.get $handle)))
  (br_if 0 (i32.eq (local.get $handle) (global.get $free_handle)))
  (call $close)
  (local.set $block (i32.add (global.get $heap) (i32.load (local.get $handle))))
  (local.set $size (i32.load offset={BLOCK_SIZE} (local.get $block)))
  (i32.store (local.get $block) (i32.const 0))
  (global.set $used (i32.sub (global.get $used) (local.get $size)))
  (i32.store (local.get $handle) (global.get $free_handle))
  (global.set $free_handle (local.get $handle))
  (if (i32.eq (i32.add (local.get $block) (local.get $size)) (i32.load offset={TOP} (i32.const 0)))
    (then (call $set_top (local.get $block)))))
