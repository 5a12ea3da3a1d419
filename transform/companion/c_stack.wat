;; The policy for one C stack; `docs/c-stack.md` explains it. The transformed module reads and sets
;; its stack pointer, allocates and hashes its memory as these functions say.
;;
;; The state is one heap block of 64-byte entries, each known by its distance from the block's end,
;; which does not change when the block moves or grows. The first entry is the header. A *record*
;; describes one coroutine. A *range* is a run of bytes that a coroutine has on the shared stack: one
;; that is resumed beneath others gets several.
;;
;; Each event takes time linear in the number of ranges.

;; @define ENTRY 64
;; @define NEXT 56

;; The header. CEILING is the stack pointer for when no range is left, and LEFT what the last event
;; set it to. SHARED is the shared stack's pointer while SEPARATE_TOP names another stack.
;; @define CEILING 0
;; @define LEFT 8
;; @define SHARED 16
;; @define SEPARATE_TOP 24
;; The top of the highest range whose coroutine is running. Ranges below it may be overwritten.
;; @define RUNNING_TOP 32
;; @define RANGES 40
;; @define FREE_ENTRIES 44
;; @define FREE_STACKS 48
;; @define DEPTH 52
;; Whether coroutines have overlapped since there last was none. If not, the pointer is the guest's.
;; @define OVERLAPPED 56

;; A record. BASE is the pointer at its start. POINTER is the one to resume a separate stack with, or
;; on the shared stack the one that the activation began with. STACK_TOP is 0 on the shared stack.
;; @define BASE 0
;; @define POINTER 8
;; @define STACK_TOP 16
;; @define OUTER_POINTER 24
;; @define OUTER_SEPARATE_TOP 32
;; @define OUTER_RUNNING_TOP 40
;; On the shared stack, the pointer must not end above BOUND, since a caller has frames there. A
;; separate stack is not reused once frames that were left on it reach down to BOUND.
;; @define BOUND 48
;; @define STATUS 60
;; @define RUNNING 1
;; @define DAMAGED 2
;; @define NESTED 4

;; A range.
;; @define START 0
;; @define END 8
;; @define HASH 16
;; @define OWNER 24
;; @define FLAGS 28
;; A change until the next event is damage.
;; @define WATCHED 1
;; It overlaps another range or lies above the stack pointer, so it is watched while the host runs.
;; @define EXPOSED 2
;; HASH is from its suspension, since an ordinary call above it may return and pop it.
;; @define POPPABLE 4
;; The module has to hash it now, and to compare.
;; @define DUE 8
;; @define COMPARE 16

;; The end of the block, from which entries are counted. It is set anew by each event.
(global $entries (mut i32) (i32.const 0))

(func $get_entry_address (param $entry i32) (result i32)
  (i32.sub (global.get $entries) (local.get $entry)))

;; Returns the header's address.
(func $open_stack (param $stack i32) (result i32) (local $block i32)
  (local.set $block (i32.add (global.get $heap) (i32.load (local.get $stack))))
  (global.set $entries
    (i32.add (local.get $block) (i32.load offset={BLOCK_SIZE} (local.get $block))))
  (i32.sub (global.get $entries) (i32.const {ENTRY})))

;; Returns the header's address, with at least one entry free.
(func $reserve_entry (param $stack i32) (result i32) (local $header i32) (local $start i32)
  (local.set $header (call $open_stack (local.get $stack)))
  (if (i32.load offset={FREE_ENTRIES} (local.get $header)) (then (return (local.get $header))))
  (drop (call $extend_entries (local.get $stack)))
  (call $open_stack (local.get $stack)))

;; Adds a quarter more entries, and lists them as free. A new stack gets its header too.
(func $extend_entries (param $stack i32) (result i32)
  (local $bytes i32) (local $entry i32) (local $header i32)
  (call $open (local.get $stack))
  (drop)
  (local.set $bytes)
  (local.set $entry)
  (local.set $entry (i32.sub (local.get $bytes) (local.get $entry)))
  (local.set $bytes (i32.add (i32.const 192)
    (i32.and (i32.shr_u (local.get $entry) (i32.const 2)) (i32.const -{ENTRY}))))
  (local.set $header
    (call $open_stack (local.tee $stack (call $extend (local.get $stack) (local.get $bytes)))))
  (local.set $bytes (i32.add (local.get $entry) (local.get $bytes)))
  (loop $next
    (local.set $entry (i32.add (local.get $entry) (i32.const {ENTRY})))
    (if (i32.gt_u (local.get $entry) (i32.const {ENTRY}))
      (then (call $push_entry (i32.add (local.get $header) (i32.const {FREE_ENTRIES}))
        (local.get $entry))))
    (br_if $next (i32.lt_u (local.get $entry) (local.get $bytes))))
  (local.get $stack))

(func (export "create_stack") (result i32) (call $extend_entries (i32.const 0)))

;; `$link` is the address of a list's head, or of an entry's NEXT.
(func $push_entry (param $link i32) (param $entry i32)
  (i32.store offset={NEXT} (i32.sub (global.get $entries) (local.get $entry))
    (i32.load (local.get $link)))
  (i32.store (local.get $link) (local.get $entry)))

(func $pop_entry (param $link i32) (result i32) (local $entry i32)
  (if (local.tee $entry (i32.load (local.get $link))) (then
    (i32.store (local.get $link)
      (i32.load offset={NEXT} (i32.sub (global.get $entries) (local.get $entry))))))
  (local.get $entry))

(func $min (param $left i64) (param $right i64) (result i64)
  (select (local.get $left) (local.get $right) (i64.lt_u (local.get $left) (local.get $right))))

(func $max (param $left i64) (param $right i64) (result i64)
  (select (local.get $left) (local.get $right) (i64.gt_u (local.get $left) (local.get $right))))

;; For a coroutine that could take a separate stack. Returns 0 if it needs none, a record with a free
;; one, or -1 if the module should allocate one. `$nested` says that a caller has frames.
(func $acquire_stack (export "acquire_stack") (param $stack i32) (param $nested i32) (result i32)
  (local $header i32) (local $record i32)
  (local.set $header (call $open_stack (local.get $stack)))
  (if (i32.eqz (i32.or (local.get $nested) (i32.load offset={RANGES} (local.get $header))))
    (then (return (i32.const 0))))
  (local.set $record (call $pop_entry (i32.add (local.get $header) (i32.const {FREE_STACKS}))))
  (select (local.get $record) (i32.const -1) (local.get $record)))

;; Returns a record for a new separate stack.
(func $add_stack (export "add_stack") (param $stack i32) (param $top i64) (param $size i64)
  (result i32) (local $record i32) (local $address i32)
  (local.set $record (call $pop_entry
    (i32.add (call $reserve_entry (local.get $stack)) (i32.const {FREE_ENTRIES}))))
  (local.set $address (call $get_entry_address (local.get $record)))
  (i64.store offset={BASE} (local.get $address) (local.get $top))
  (i64.store offset={POINTER} (local.get $address) (local.get $top))
  (i64.store offset={STACK_TOP} (local.get $address) (local.get $top))
  (i64.store offset={BOUND} (local.get $address)
    (i64.sub (local.get $top) (i64.shr_u (local.get $size) (i64.const 2))))
  (i32.store offset={STATUS} (local.get $address) (i32.const 0))
  (local.get $record))

;; Decides which ranges are hashed at this event, and which are watched until the next. Returns
;; whether any is due, and the lowest address of any. Those below `$pointer` have been popped.
(func $update_ranges (param $header i32) (param $pointer i64) (result i32 i64)
  (local $range i32) (local $flags i32) (local $start i64) (local $floor i64) (local $due i32)
  (local.set $floor (i64.const -1))
  (local.set $range (i32.load offset={RANGES} (local.get $header)))
  (loop $next (if (local.get $range) (then
    (local.set $range (i32.sub (global.get $entries) (local.get $range)))
    (local.set $flags (i32.load offset={FLAGS} (local.get $range)))
    (local.set $start (i64.load offset={START} (local.get $range)))
    (local.set $floor (call $min (local.get $floor) (local.get $start)))
    (if (i32.and (i64.lt_u (local.get $start) (local.get $pointer))
                 (i32.ne (i32.and (local.get $flags) (i32.const {POPPABLE})) (i32.const 0)))
      (then (local.set $flags (i32.or (local.get $flags) (i32.const {WATCHED|EXPOSED})))))
    (if (i32.and (local.get $flags) (i32.const {WATCHED}))
      (then (local.set $flags (i32.xor (i32.or (local.get $flags) (i32.const {DUE|COMPARE}))
        (i32.const {WATCHED})))))
    (if (i32.and (i32.const {RUNNING}) (i32.load offset={STATUS}
          (i32.sub (global.get $entries) (i32.load offset={OWNER} (local.get $range)))))
      (then (local.set $flags (i32.and (local.get $flags) (i32.const {DUE|COMPARE}))))
      (else
        (if (i32.or (i32.and (local.get $flags) (i32.const {EXPOSED}))
              (i64.lt_u (local.get $start) (i64.load offset={RUNNING_TOP} (local.get $header))))
          (then (local.set $flags (i32.or (local.get $flags) (i32.const {WATCHED|DUE})))))))
    (i32.store offset={FLAGS} (local.get $range) (local.get $flags))
    (local.set $due (i32.or (local.get $due) (i32.and (local.get $flags) (i32.const {DUE}))))
    (local.set $range (i32.load offset={NEXT} (local.get $range)))
    (br $next))))
  (local.get $due)
  (local.get $floor))

;; Takes the hash of `$range`, unless that is 0, and returns the next range that is due with its
;; bounds. After the last it returns 0, and as the start whether `$record` is damaged.
(func $next_range (export "next_range")
  (param $stack i32) (param $record i32) (param $range i32) (param $hash i64) (result i32 i64 i64)
  (local $address i32) (local $flags i32) (local $owner i32)
  (local.set $address (call $open_stack (local.get $stack)))
  (if (local.get $range)
    (then
      (local.set $address (call $get_entry_address (local.get $range)))
      (local.set $flags (i32.load offset={FLAGS} (local.get $address)))
      (if (i32.and (i32.ge_u (local.get $flags) (i32.const {COMPARE}))
                   (i64.ne (local.get $hash) (i64.load offset={HASH} (local.get $address)))) (then
        (local.set $owner (call $get_entry_address (i32.load offset={OWNER} (local.get $address))))
        (i32.store offset={STATUS} (local.get $owner)
          (i32.or (i32.load offset={STATUS} (local.get $owner)) (i32.const {DAMAGED})))))
      (i64.store offset={HASH} (local.get $address) (local.get $hash))
      (i32.store offset={FLAGS} (local.get $address)
        (i32.and (local.get $flags) (i32.const {WATCHED|EXPOSED|POPPABLE})))
      (local.set $range (i32.load offset={NEXT} (local.get $address))))
    (else (local.set $range (i32.load offset={RANGES} (local.get $address)))))
  (loop $next (if (local.get $range) (then
    (local.set $address (i32.sub (global.get $entries) (local.get $range)))
    (if (i32.and (i32.load offset={FLAGS} (local.get $address)) (i32.const {DUE}))
      (then (return (local.get $range)
        (i64.load offset={START} (local.get $address)) (i64.load offset={END} (local.get $address)))))
    (local.set $range (i32.load offset={NEXT} (local.get $address)))
    (br $next))))
  (i32.const 0)
  (i64.extend_i32_u (i32.and (i32.const {DAMAGED})
    (i32.load offset={STATUS} (call $get_entry_address (local.get $record)))))
  (i64.const 0))

;; Begins an activation. `$record` is 0 for a coroutine with no stack in use. Returns the record,
;; whether `next_range` must be called, the top of a separate stack or 0, and the stack pointer.
(func $enter_stack (export "enter_stack")
  (param $stack i32) (param $record i32) (param $pointer i64) (param $nested i32)
  (result i32 i32 i64 i64)
  (local $header i32) (local $own i32) (local $is_new i32) (local $range i32) (local $due i32)
  (local $floor i64) (local $top i64) (local $is_outermost i32)
  (local.set $header (call $reserve_entry (local.get $stack)))
  (if (local.tee $is_new (i32.eqz (local.get $record))) (then
    (local.set $record (call $pop_entry (i32.add (local.get $header) (i32.const {FREE_ENTRIES}))))
    (local.set $own (i32.sub (global.get $entries) (local.get $record)))
    (i64.store offset={STACK_TOP} (local.get $own) (i64.const 0))
    (i32.store offset={STATUS} (local.get $own)
      (select (i32.const {NESTED}) (i32.const 0) (local.get $nested)))))
  (local.set $own (i32.sub (global.get $entries) (local.get $record)))
  (i32.store offset={STATUS} (local.get $own)
    (i32.or (i32.load offset={STATUS} (local.get $own)) (i32.const {RUNNING})))
  (i64.store offset={OUTER_POINTER} (local.get $own) (local.get $pointer))
  (i64.store offset={OUTER_SEPARATE_TOP} (local.get $own)
    (local.tee $top (i64.load offset={SEPARATE_TOP} (local.get $header))))
  (if (i64.eqz (local.get $top))
    (then (i64.store offset={SHARED} (local.get $header) (local.get $pointer))))
  (i64.store offset={SEPARATE_TOP} (local.get $header)
    (local.tee $top (i64.load offset={STACK_TOP} (local.get $own))))
  (if (i64.ne (local.get $top) (i64.const 0))
    (then (return (local.get $record) (i32.const 0) (local.get $top)
      (i64.load offset={POINTER} (local.get $own)))))

  ;; A running record is in no list, so its NEXT holds the depth to return to.
  (i32.store offset={NEXT} (local.get $own) (i32.load offset={DEPTH} (local.get $header)))
  (local.set $is_outermost (i32.eqz (i32.load offset={DEPTH} (local.get $header))))
  (i32.store offset={DEPTH} (local.get $header) (i32.const 1))
  (local.set $pointer (i64.load offset={SHARED} (local.get $header)))
  (i64.store offset={OUTER_RUNNING_TOP} (local.get $own)
    (local.tee $top (i64.load offset={RUNNING_TOP} (local.get $header))))
  (local.set $range (i32.load offset={RANGES} (local.get $header)))
  (if (i32.and (local.get $is_outermost) (i32.eqz (local.get $range))) (then
    ;; After an abandoned coroutine the pointer is still where it was left, and must go back up.
    (if (i32.or (i32.eqz (i32.load offset={OVERLAPPED} (local.get $header)))
                (i64.ne (local.get $pointer) (i64.load offset={LEFT} (local.get $header)))) (then
      (i64.store offset={CEILING} (local.get $header) (local.get $pointer))
      (i64.store offset={LEFT} (local.get $header) (local.get $pointer))
      (i32.store offset={OVERLAPPED} (local.get $header) (i32.const 0))))))
  (if (i32.eqz (local.get $is_new)) (then
    (i64.store offset={RUNNING_TOP} (local.get $header)
      (call $max (local.get $top) (i64.load offset={BASE} (local.get $own))))))
  (call $update_ranges (local.get $header) (local.get $pointer))
  (local.set $floor)
  (local.set $due)

  (i64.store offset={BOUND} (local.get $own) (i64.const -1))
  (if (i32.and (local.get $is_outermost)
               (i64.eq (local.get $pointer) (i64.load offset={LEFT} (local.get $header))))
    (then
      (if (i32.load offset={OVERLAPPED} (local.get $header)) (then (local.set $pointer
        (call $min (local.get $floor) (i64.load offset={CEILING} (local.get $header)))))))
    (else
      (if (local.get $range)
        (then (i32.store offset={OVERLAPPED} (local.get $header) (i32.const 1))))
      (if (i64.gt_u (local.get $pointer) (local.get $floor))
        (then
          (i64.store offset={CEILING} (local.get $header)
            (call $max (local.get $pointer) (i64.load offset={CEILING} (local.get $header))))
          (local.set $pointer (local.get $floor)))
        (else (i64.store offset={BOUND} (local.get $own) (local.get $pointer))))))
  (i64.store offset={POINTER} (local.get $own) (local.get $pointer))
  (if (local.get $is_new) (then
    (i64.store offset={BASE} (local.get $own) (local.get $pointer))
    ;; A coroutine that starts inside this activation leaves its range beneath this one's frames.
    (i64.store offset={RUNNING_TOP} (local.get $header)
      (call $max (local.get $top) (local.get $pointer)))))
  (local.get $record)
  (i32.or (local.get $due) (i32.and (i32.load offset={STATUS} (local.get $own)) (i32.const {DAMAGED})))
  (i64.const 0)
  (local.get $pointer))

;; Removes the parts of a coroutine's ranges below `$high`, and adds one from `$low` up to there if
;; that is not empty. An entry must be free. Returns whether the coroutine has a range.
(func $replace_ranges (param $header i32) (param $record i32) (param $low i64) (param $high i64)
  (result i32)
  (local $link i32) (local $range i32) (local $flags i32) (local $has_range i32) (local $end i64)
  (local.set $end (local.get $high))
  (local.set $link (i32.add (local.get $header) (i32.const {RANGES})))
  (loop $next (if (local.tee $range (i32.load (local.get $link))) (then
    (local.set $range (i32.sub (global.get $entries) (local.get $range)))
    (if (i32.eq (i32.load offset={OWNER} (local.get $range)) (local.get $record))
      (then
        ;; One that reaches down to `$high` merges with the new one.
        (if (i64.le_u (i64.load offset={START} (local.get $range)) (local.get $high)) (then
          (local.set $end (call $max (local.get $end) (i64.load offset={END} (local.get $range))))
          (call $push_entry (i32.add (local.get $header) (i32.const {FREE_ENTRIES}))
            (call $pop_entry (local.get $link)))
          (br $next)))
        (local.set $has_range (i32.const 1)))
      (else
        (i32.store offset={OVERLAPPED} (local.get $header) (i32.const 1))
        (if (i32.and (i64.lt_u (local.get $low) (i64.load offset={END} (local.get $range)))
                     (i64.lt_u (i64.load offset={START} (local.get $range)) (local.get $high))) (then
          (local.set $flags (i32.const {EXPOSED}))
          (i32.store offset={FLAGS} (local.get $range)
            (i32.or (i32.load offset={FLAGS} (local.get $range)) (i32.const {EXPOSED})))))))
    (local.set $link (i32.add (local.get $range) (i32.const {NEXT})))
    (br $next))))
  (if (i64.ge_u (local.get $low) (local.get $end)) (then (return (local.get $has_range))))
  (if (i32.and (i32.load offset={STATUS} (call $get_entry_address (local.get $record)))
               (i32.const {NESTED}))
    (then (local.set $flags (i32.or (local.get $flags) (i32.const {POPPABLE|DUE})))))
  (call $push_entry (i32.add (local.get $header) (i32.const {RANGES}))
    (local.tee $range (call $pop_entry (i32.add (local.get $header) (i32.const {FREE_ENTRIES})))))
  (local.set $range (i32.sub (global.get $entries) (local.get $range)))
  (i64.store offset={START} (local.get $range) (local.get $low))
  (i64.store offset={END} (local.get $range) (local.get $end))
  (i32.store offset={OWNER} (local.get $range) (local.get $record))
  (i32.store offset={FLAGS} (local.get $range) (local.get $flags))
  (i32.const 1))

;; Ends an activation. `$high` is the highest stack pointer that a resumed frame returned with.
;; Returns what `enter_stack` does, with 0 for a record that is no longer needed.
(func $leave_stack (export "leave_stack")
  (param $stack i32) (param $record i32) (param $pointer i64) (param $high i64) (param $finished i32)
  (result i32 i32 i64 i64)
  (local $header i32) (local $own i32) (local $due i32) (local $floor i64) (local $top i64)
  (local.set $header (call $reserve_entry (local.get $stack)))
  (local.set $own (i32.sub (global.get $entries) (local.get $record)))
  (i32.store offset={STATUS} (local.get $own)
    (i32.and (i32.load offset={STATUS} (local.get $own)) (i32.const {DAMAGED|NESTED})))
  (i64.store offset={SEPARATE_TOP} (local.get $header)
    (local.tee $top (i64.load offset={OUTER_SEPARATE_TOP} (local.get $own))))
  (if (i64.ne (i64.load offset={STACK_TOP} (local.get $own)) (i64.const 0))
    (then
      (i64.store offset={POINTER} (local.get $own) (local.get $pointer))
      ;; Frames that an exception leaves behind stay valid, as they do on the shared stack.
      (if (local.get $finished) (then
        (i64.store offset={BASE} (local.get $own)
          (call $min (local.get $pointer) (i64.load offset={BASE} (local.get $own))))
        (call $release_record (local.get $stack) (local.get $record))
        (local.set $record (i32.const 0)))))
    (else
      (i32.store offset={DEPTH} (local.get $header) (i32.load offset={NEXT} (local.get $own)))
      (i64.store offset={RUNNING_TOP} (local.get $header)
        (i64.load offset={OUTER_RUNNING_TOP} (local.get $own)))
      (if (i32.and (local.get $finished)
                   (i64.lt_u (local.get $pointer) (i64.load offset={BASE} (local.get $own))))
        (then (i64.store offset={CEILING} (local.get $header)
          (call $min (local.get $pointer) (i64.load offset={CEILING} (local.get $header))))))
      (local.set $high (call $max (call $max (local.get $high) (local.get $pointer))
        (i64.load offset={POINTER} (local.get $own))))
      (if (i32.eqz (call $replace_ranges (local.get $header) (local.get $record)
            (select (i64.const -1) (local.get $pointer) (local.get $finished))
            (select (i64.const -1) (local.get $high) (local.get $finished)))) (then
        (call $push_entry (i32.add (local.get $header) (i32.const {FREE_ENTRIES})) (local.get $record))
        (local.set $record (i32.const 0))))
      (call $update_ranges (local.get $header) (i64.const 0))
      (local.set $floor)
      (local.set $due)
      (if (i32.load offset={OVERLAPPED} (local.get $header)) (then (local.set $pointer
        (call $min (local.get $floor) (i64.load offset={CEILING} (local.get $header))))))
      ;; LEFT omits BOUND, so that the next event still sees the caller's frames as another's.
      (i64.store offset={LEFT} (local.get $header) (local.get $pointer))
      (if (i32.load offset={OVERLAPPED} (local.get $header)) (then (local.set $pointer
        (call $min (local.get $pointer) (i64.load offset={BOUND} (local.get $own))))))
      (i64.store offset={SHARED} (local.get $header) (local.get $pointer))
      (if (i32.eqz (i32.or (i32.load offset={RANGES} (local.get $header))
                           (i32.load offset={DEPTH} (local.get $header))))
        (then (i32.store offset={OVERLAPPED} (local.get $header) (i32.const 0))))))
  (local.get $record)
  (local.get $due)
  (local.get $top)
  (select (i64.load offset={SHARED} (local.get $header))
    (i64.load offset={OUTER_POINTER} (local.get $own)) (i64.eqz (local.get $top))))

;; Frees the record of a suspended coroutine that will not be resumed.
(func $release_record (export "release_record") (param $stack i32) (param $record i32)
  (local $header i32) (local $own i32) (local $list i32)
  (local.set $header (call $open_stack (local.get $stack)))
  (local.set $own (call $get_entry_address (local.get $record)))
  (local.set $list (i32.const {FREE_ENTRIES}))
  (if (i64.eqz (i64.load offset={STACK_TOP} (local.get $own)))
    (then
      (drop (call $replace_ranges (local.get $header) (local.get $record) (i64.const -1) (i64.const -1)))
      (i32.store offset={OVERLAPPED} (local.get $header) (i32.const 1)))
    (else
      (i64.store offset={POINTER} (local.get $own) (i64.load offset={BASE} (local.get $own)))
      (if (i64.gt_u (i64.load offset={BASE} (local.get $own)) (i64.load offset={BOUND} (local.get $own)))
        (then (local.set $list (i32.const {FREE_STACKS}))))))
  (call $push_entry (i32.add (local.get $header) (local.get $list)) (local.get $record)))
