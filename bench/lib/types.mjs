// The shapes that the parts of the benchmark share.

/** @import { Program } from '../../corpus/programs.mjs' */
/** @import { Engine } from '../../tests/support/tools.mjs' */
/** @import { BuildName } from './builds.mjs' */

/**
 * What to measure, and how thoroughly.
 * @typedef {object} Settings
 * @property {Program[]} programs
 * @property {Engine[]} engines
 * @property {BuildName[]} builds
 * @property {boolean} redoBinaryen
 * @property {number} stableRunCount Runs without an improvement, after which code counts as warm.
 * @property {number} rounds Processes for each measurement of warm code.
 * @property {number} sampleCount Runs of each such process, once it is warm.
 * @property {number} coldRounds Processes for each measurement that a process can give only once.
 */

/**
 * A measurement with its spread. Tables show `paired`, or else `min`.
 * @typedef {object} Spread
 * @property {number} min
 * @property {number} median
 * @property {number} max
 * @property {number} samples
 * @property {number} [paired] The first build's `min`, times this one's median ratio to it.
 * @property {true} [unsettled] The engine was still optimising.
 */

/** @typedef {{ failure: string } | { refusal: string }} Absence A refusal is Binaryen's. */
/** @typedef {Spread | Absence} Cell */

/**
 * One subject, such as a program on an engine, measured on several builds.
 * @typedef {object} Row
 * @property {string} subject
 * @property {string} group Rows of a group are averaged together.
 * @property {Record<string, Cell>} cells By build.
 */

/**
 * @typedef {object} Target
 * @property {string} measure
 * @property {number} value NaN if the run did not measure all that it needs.
 * @property {number} [atMost]
 * @property {number} [atLeast]
 */

/**
 * One section of the benchmark. `report` depends on the rows alone, so that the page can be
 * generated from the JSON.
 * @typedef {object} Part
 * @property {string} title
 * @property {(settings: Settings) => Promise<Row[]>} measure
 * @property {(rows: Row[]) => { text: string, targets: Target[] }} report
 */

export {};
