import { seeded, times } from './random.mjs';

/**
 * Bounded model checking in SMT-LIB: find the inputs that steer a small mixing circuit to a value.
 * @returns {string}
 */
export function circuitProof() {
  const steps = 40;
  const random = seeded();
  const constant = () => `(_ bv${random(1 << 16)} 16)`;
  const step = (/** @type {number} */ i) => `
    (declare-const input${i} (_ BitVec 16))
    (assert (bvult input${i} (_ bv64 16)))
    (define-fun state${i + 1} () (_ BitVec 16)
      (bvadd (bvmul (bvxor state${i} input${i}) ${constant()})
             ((_ rotate_left ${1 + random(15)}) state${i})))`;
  return `(set-logic QF_BV)
    (set-option :produce-models true)
    (declare-const state0 (_ BitVec 16))
    ${times(steps, step).join('')}
    (assert (= ((_ extract 3 0) state${steps}) #xa))
    (check-sat)
    (get-model)
    (exit)\n`;
}
