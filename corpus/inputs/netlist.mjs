import { seeded, times } from './random.mjs';

/**
 * A netlist for iCE40 in Yosys's JSON format: a ring of look-up tables, each feeding a register.
 * @param {number} length
 * @returns {string}
 */
export function netlist(length) {
  const random = seeded();
  const [clock, input] = [2, 3];
  const logic = (/** @type {number} */ i) => 4 + 2 * i;
  const register = (/** @type {number} */ i) => 5 + 2 * (i % length);
  /** @type {(type: string, ports: Record<string, number>, parameters?: object) => object} */
  const cell = (type, ports, parameters = {}) => ({
    type,
    parameters,
    port_directions: Object.fromEntries(
      Object.keys(ports).map((port) => [port, port === 'O' || port === 'Q' ? 'output' : 'input']),
    ),
    connections: Object.fromEntries(Object.entries(ports).map(([port, net]) => [port, [net]])),
  });
  const stage = (/** @type {number} */ i) => {
    const near = () => register(i + 2 + random(12));
    const ports = { I0: register(i + 1), I1: near(), I2: near(), I3: i ? near() : input };
    const table = { LUT_INIT: times(16, () => random(2)).join('') };
    return [
      [`lut${i}`, cell('SB_LUT4', { ...ports, O: logic(i) }, table)],
      [`dff${i}`, cell('SB_DFF', { C: clock, D: logic(i), Q: register(i) })],
    ];
  };
  const top = {
    ports: {
      clock: { direction: 'input', bits: [clock] },
      input: { direction: 'input', bits: [input] },
      output: { direction: 'output', bits: times(4, register) },
    },
    cells: Object.fromEntries(times(length, stage).flat()),
  };
  return JSON.stringify({ modules: { top } }, null, 2);
}
