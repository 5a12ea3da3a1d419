// Modules that several case files use.
import { wat } from './suite.mjs';

/** `run(x)` gives `x + f(x)`, two frames deep. */
export const adder = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (func $inner (param i32) (result i32) (i32.add (local.get 0) (call $f (local.get 0))))
  (func (export "run") (param i32) (result i32) (i32.xor (call $inner (local.get 0)) (i32.const 0))))`);

/** `sum(n)` gives `f(n) + ... + f(1)`. */
export const summer = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (func (export "sum") (param $n i32) (result i32) (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (local.get $sum) (call $f (local.get $n))))
      (br_if $next (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))
    (local.get $sum)))`);

/** `run(x)` passes any value to `f` and gives its result, counting how often it got that far. */
export const passThrough = wat(`(module
  (import "m" "f" (func $f (param externref) (result externref)))
  (global $finished (export "finished") (mut i32) (i32.const 0))
  (func (export "run") (param externref) (result externref)
    (call $f (local.get 0))
    (global.set $finished (i32.add (global.get $finished) (i32.const 1)))))`);

/** `run(x)` gives `f(x)`. If that throws, an outer frame gives `g(x)`, and `rethrow(x)` rethrows. */
export const catcher = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (import "m" "g" (func $g (param i32) (result i32)))
  (tag (export "tag") (param i32 f64))
  (func $inner (param i32) (result i32) (i32.xor (call $f (local.get 0)) (i32.const 0)))
  (func (export "run") (param i32) (result i32)
    try (result i32) (call $inner (local.get 0)) catch_all (call $g (local.get 0)) end)
  (func (export "rethrow") (param i32) (result i32)
    try (result i32)
      (call $inner (local.get 0))
    catch_all
      (drop (call $g (local.get 0)))
      rethrow 0
    end))`);

/** `down(n)` gives `n + ... + 1 + f(0)`, recursively. */
export const recurser = wat(`(module
  (import "m" "f" (func $f (param i32) (result i32)))
  (func $down (export "down") (param i32) (result i32)
    (if (result i32) (local.get 0)
      (then (i32.add (local.get 0) (call $down (i32.sub (local.get 0) (i32.const 1)))))
      (else (call $f (i32.const 0))))))`);

/** What Emscripten's `addFunction` compiles. */
export const reexporter = wat(
  '(module (func (export "f") (import "m" "f") (param i32) (result i32)))',
);

/**
 * Behaves as C does. `run(x, again)` keeps `x` in a stack variable and hands `f` its address, once and
 * then `again` times. `late(x)` waits with no stack in use first. `nested(x)` waits in a callee's
 * frame, and then `grow(x)` keeps a frame of 256 untouched bytes. `scribble()` overwrites what lies
 * beneath the stack pointer. `outer()` calls `g` from a frame of its own.
 */
export const createCProgramText = (extraFields = '', maximumPages = '') => {
  const push = (bytes) =>
    `(global.set $sp (local.tee $frame (i32.sub (global.get $sp) (i32.const ${bytes}))))`;
  const pop = (bytes) => `(global.set $sp (i32.add (local.get $frame) (i32.const ${bytes})))`;
  return `(module
  (import "m" "f" (func $f (param i32)))
  (import "m" "g" (func $g))
  (memory (export "memory") 1 ${maximumPages})
  (global $sp (mut i32) (i32.const 4096))
  (func (export "get_pointer") (result i32) (global.get $sp))
  (func $scribble (export "scribble") (local $frame i32)
    ${push(64)} (memory.fill (local.get $frame) (i32.const 255) (i32.const 64)) ${pop(64)})
  (func (export "outer") (local $frame i32) ${push(64)} (call $g) ${pop(64)})
  (func $run (export "run") (param $x i32) (param $again i32) (result i32) (local $frame i32)
    ${push(64)}
    (i32.store (local.get $frame) (local.get $x))
    (loop $next
      (call $f (local.get $frame))
      (call $scribble)
      (local.set $again (i32.sub (local.get $again) (i32.const 1)))
      (br_if $next (i32.ge_s (local.get $again) (i32.const 0))))
    (i32.load (local.get $frame))
    ${pop(64)})
  (func (export "late") (param $x i32) (result i32)
    (call $f (i32.const 0))
    (call $run (local.get $x) (i32.const 0)))
  (func (export "nested") (param $x i32) (result i32) (local $frame i32)
    ${push(64)}
    (i32.store (local.get $frame) (local.get $x))
    (call $f (local.get $frame))
    (i32.add (call $run (local.get $x) (i32.const 1)) (i32.load (local.get $frame)))
    ${pop(64)})
  (func $wait_in_buffer (local $frame i32)
    ${push(256)} (call $f (i32.add (local.get $frame) (i32.const 128))) ${pop(256)})
  (func (export "grow") (param $x i32) (result i32)
    (call $run (local.get $x) (i32.const 0))
    (call $wait_in_buffer))
  (func (export "clobber") (param $x i32) (result i32) (local $frame i32)
    (call $run (local.get $x) (i32.const 0))
    ${push(512)} (memory.fill (local.get $frame) (i32.const 255) (i32.const 512)) ${pop(512)})
  (func $recurse (export "recurse") (param $depth i32) (local $frame i32)
    ${push(64)}
    (i32.store (local.get $frame) (i32.const -1))
    (if (local.get $depth)
      (then (call $recurse (i32.sub (local.get $depth) (i32.const 1))))
      (else (call $f (local.get $frame))))
    ${pop(64)})
  ${extraFields})`;
};

/** A bump allocator above the stack, whose end is the export `heap_end`. */
export const mallocText = `(global $heap_end (export "heap_end") (mut i32) (i32.const 8192))
  (func (export "malloc") (param i32) (result i32)
    (global.get $heap_end)
    (global.set $heap_end (i32.add (global.get $heap_end) (local.get 0))))`;

/** Slot `i` of its table gives `f() + i`. */
export const large = wat(`(module
  (import "m" "f" (func $f (result i32)))
  (table (export "table") funcref (elem ${Array.from({ length: 999 }, (_, i) => i + 1).join(' ')}))
  ${Array.from({ length: 999 }, (_, i) => `(func (result i32) (i32.add (call $f) (i32.const ${i})))`).join('')})`);
