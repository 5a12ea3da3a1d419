// The benchmark's command line.
import { parseArgs } from 'node:util';
import { getProgram, programs } from '../../corpus/programs.mjs';
import { parts } from '../parts/index.mjs';
import { BUILD_NAMES } from './builds.mjs';

/** @import { Engine } from '../../tests/support/tools.mjs' */
/** @import { Settings } from './types.mjs' */

/** @type {Engine[]} */
const ENGINES = ['node20', 'node26', 'jsc'];
const PARTS = Object.keys(parts);
const PROGRAMS = programs.map(({ name }) => name);

const QUICK = {
  only: 'size,run,early,io,suspend,transform',
  programs: 'sqlite,quickjs,lua',
  engines: 'node20,node26',
  builds: 'balanced,binaryen121',
};

export const HELP = `usage: node bench/run.mjs [OPTIONS]

With no selection, measures everything and writes docs/benchmark.{md,svg,json}.
Otherwise it prints its tables and writes target/bench/results.json.

Selection, each a list with commas:
  --only      ${PARTS}
  --programs  ${PROGRAMS}
  --engines   ${ENGINES}
  --builds    ${BUILD_NAMES}
  --quick     ${Object.entries(QUICK)
    .map(([option, list]) => `--${option} ${list}`)
    .join(`\n${' '.repeat(14)}`)}

  --binaryen redo|reuse  Run wasm-opt again, or take its earlier outputs and times where there
                         are any. The default is redo with no selection, and else reuse.
  --rounds N             Processes for each measurement of warm code (default 1).
  --no-setup             Do not install or build anything first.
  --publish FILE         Measure nothing, and write the docs from the JSON of an earlier run.`;

/**
 * @template {string} Name
 * @param {string} option
 * @param {string | undefined} list
 * @param {Name[]} known
 * @returns {Name[]}
 */
function selectNames(option, list, known) {
  const names = /** @type {Name[]} */ (list?.split(',') ?? known);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return names;
  throw new Error(`--${option} has no \`${unknown}\`; choose from ${known.join(', ')}`);
}

/**
 * @param {string[]} args
 * @returns {{ help: boolean, setUp: boolean, publishFrom: string | undefined, whole: boolean,
 *   partNames: string[], settings: Settings }}
 */
export function parseOptions(args) {
  const [string, boolean] = /** @type {const} */ ([{ type: 'string' }, { type: 'boolean' }]);
  const { values } = parseArgs({
    args,
    options: {
      only: string,
      programs: string,
      engines: string,
      builds: string,
      binaryen: string,
      rounds: string,
      publish: string,
      quick: boolean,
      'no-setup': boolean,
      help: boolean,
    },
  });
  const chosen = { ...(values.quick ? QUICK : {}), ...values };
  const whole = Object.keys(QUICK).every((option) => !(option in chosen));
  const rounds = Number(values.rounds ?? 1);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a positive integer');
  const binaryen = values.binaryen ?? (whole ? 'redo' : 'reuse');
  return {
    help: values.help ?? false,
    setUp: !values['no-setup'],
    publishFrom: values.publish,
    whole,
    partNames: selectNames('only', chosen.only, PARTS),
    settings: {
      programs: selectNames('programs', chosen.programs, PROGRAMS).map(getProgram),
      engines: selectNames('engines', chosen.engines, ENGINES),
      builds: selectNames('builds', chosen.builds, BUILD_NAMES),
      redoBinaryen: selectNames('binaryen', binaryen, ['redo', 'reuse']).includes('redo'),
      stableRunCount: 3,
      sampleCount: values.quick ? 5 : 9,
      rounds,
      coldRounds: 2 + rounds,
    },
  };
}
