;; The frame helpers. `--multi-memory` copies them into the module, so they use no global and call
;; nothing but `$reserve`. `build.rs` expands the templates.
;;
;;   frame: size in bytes | resume function id << 10 | suspend index | word*
;;
;; An unwinding writes its frames, innermost first, above the heap, and its cursor is the address of
;; the next one. A resumption reads a frame's words backwards, and its cursor is the frame's end.
;;
;; `sf` and `rf` take the cursor as a parameter, so no store waits for a load. A frame whose words do
;; not fit one helper takes further ones, which continue at WRITE or READ, and ends with `ef`.

;; Returns the first cursor of an unwinding.
(func (export "begin") (result i32) (i32.load offset={FRAME} (i32.const 0)))

;; @for count 0..=8 type i32 suffix _
;; Writes a whole frame. Returns the next cursor.
(func (export "sf{count}")
  (param $suspend_index i32) (param $cursor i32) {each (param $word<index> i32)} (param $id i32)
  (result i32)
  {each (i32.store offset=<offset+8> (local.get $cursor) (local.get $word<index>))}
  (i32.store (local.get $cursor) (i32.const {bytes+8}))
  (i32.store offset=4 (local.get $cursor)
    (i32.add (i32.shl (local.get $id) (i32.const 10)) (local.get $suspend_index)))
  (i32.store offset={FRAME} (i32.const 0)
    (local.tee $cursor (i32.add (local.get $cursor) (i32.const {bytes+8}))))
  (i32.store offset={WRITE} (i32.const 0) (local.get $cursor))
  (if (i32.gt_u (local.get $cursor) (i32.load offset={LIMIT} (i32.const 0)))
    (then (return (call $reserve))))
  (local.get $cursor))

;; Ends a frame whose first words `s` has written. Returns the next cursor.
(func (export "ef{count}") (param $suspend_index i32) {each (param $word<index> i32)} (param $id i32)
  (result i32) (local $cursor i32) (local $frame i32)
  (local.set $frame (i32.load offset={FRAME} (i32.const 0)))
  (local.set $cursor (i32.load offset={WRITE} (i32.const 0)))
  {each (i32.store offset=<offset+8> (local.get $cursor) (local.get $word<index>))}
  (local.set $cursor (i32.add (local.get $cursor) (i32.const {bytes+8})))
  (i32.store (local.get $frame) (i32.sub (local.get $cursor) (local.get $frame)))
  (i32.store offset=4 (local.get $frame)
    (i32.add (i32.shl (local.get $id) (i32.const 10)) (local.get $suspend_index)))
  (i32.store offset={FRAME} (i32.const 0) (local.get $cursor))
  (i32.store offset={WRITE} (i32.const 0) (local.get $cursor))
  (if (i32.gt_u (local.get $cursor) (i32.load offset={LIMIT} (i32.const 0)))
    (then (return (call $reserve))))
  (local.get $cursor))

;; Takes a frame off its segment. Returns its last words, and the next frame's header.
(func (export "rf{count}") (param $cursor i32) (result {each i32} i64) (local $address i32)
  (local.set $address (i32.sub (local.get $cursor) (i32.const {bytes})))
  {each (i32.load offset=<offset> (local.get $address))}
  (i64.load (local.get $cursor))
  (i32.store offset={POSITION} (i32.const 0) (local.get $cursor))
  (i32.store offset={READ} (i32.const 0) (local.get $address)))
;; @end

;; @for count 1..=8 type i32 suffix _ | count 1..=4 type i64 suffix w
(func (export "s{suffix}{count}") {each (param $word<index> {type})} (local $cursor i32)
  (local.set $cursor (i32.load offset={WRITE} (i32.const 0)))
  {each ({type}.store offset=<offset+8> (local.get $cursor) (local.get $word<index>))}
  (i32.store offset={WRITE} (i32.const 0)
    (local.tee $cursor (i32.add (local.get $cursor) (i32.const {bytes}))))
  (if (i32.gt_u (local.get $cursor) (i32.load offset={LIMIT} (i32.const 0)))
    (then (drop (call $reserve)))))

(func (export "r{suffix}{count}") (result {each {type}}) (local $address i32)
  (i32.store offset={READ} (i32.const 0)
    (local.tee $address (i32.sub (i32.load offset={READ} (i32.const 0)) (i32.const {bytes}))))
  {each ({type}.load offset=<offset> (local.get $address))})
;; @end
