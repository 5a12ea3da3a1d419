// Measures several builds of one module against each other.
import { launchWorkload } from '../../corpus/execute.mjs';
import { describeFailure } from './builds.mjs';
import { summarizePaired } from './statistics.mjs';

/** @import { Session } from '../../corpus/execute.mjs' */
/** @import { Outcome } from '../../corpus/harness/serve.mjs' */
/** @import { Program, WorkloadName } from '../../corpus/programs.mjs' */
/** @import { Engine } from '../../tests/support/tools.mjs' */
/** @import { Build, Builds } from './builds.mjs' */
/** @import { Absence, Cell, Settings } from './types.mjs' */

/** The samples of some builds. One that fails is recorded as such, and the rest go on. */
class SampleSet {
  /** @type {Record<string, number[]>} */
  #samples = {};
  #builds;

  /** @param {Builds} builds */
  constructor(builds) {
    this.#builds = { ...builds };
  }

  /**
   * Runs `step` on each build; it may return a sample.
   * @param {(build: Build, name: string) => number | void | Promise<number | void>} step
   * @returns {Promise<void>}
   */
  async round(step) {
    for (const [name, build] of Object.entries(this.#builds)) {
      if (!('wasm' in build)) continue;
      try {
        const sample = await step(build, name);
        if (sample !== undefined) (this.#samples[name] ??= []).push(sample);
      } catch (error) {
        this.#builds[name] = describeFailure(error);
        delete this.#samples[name];
      }
    }
  }

  /** @returns {Record<string, Cell>} */
  cells() {
    return {
      .../** @type {Record<string, Absence>} */ (this.#builds),
      ...summarizePaired(this.#samples),
    };
  }
}

/**
 * Samples each build in turn, round after round, so that load on the machine affects all equally.
 * @param {Builds} builds
 * @param {number} rounds
 * @param {(build: Build, name: string) => number | Promise<number>} sample
 * @returns {Promise<Record<string, Cell>>}
 */
export async function compareBuilds(builds, rounds, sample) {
  const sampleSet = new SampleSet(builds);
  for (let round = 0; round < rounds; round++) await sampleSet.round(sample);
  return sampleSet.cells();
}

/**
 * As `compareBuilds`, for warm code: each build gets a process, and once all are warm their samples are interleaved.
 * @param {Builds} builds
 * @param {Pick<Settings, 'rounds' | 'sampleCount'>} settings
 * @param {(build: Build, name: string) => Promise<Session<unknown>>} warmUp
 * @returns {Promise<Record<string, Cell>>}
 */
export async function compareWarm(builds, { rounds, sampleCount }, warmUp) {
  const sampleSet = new SampleSet(builds);
  for (let round = 0; round < rounds; round++) {
    /** @type {Map<string, Session<unknown>>} */
    const sessions = new Map();
    await sampleSet.round(
      async (build, name) => void sessions.set(name, await warmUp(build, name)),
    );
    for (let index = 0; index < sampleCount; index++) {
      await sampleSet.round((_, name) => sessions.get(name)?.takeSample());
    }
    await sampleSet.round(async (_, name) => void (await sessions.get(name)?.end()));
  }
  return sampleSet.cells();
}

/**
 * Times a workload on each build, and checks each output against the original's.
 * @param {Settings} settings
 * @param {{ engine: Engine, program: Program, workload: WorkloadName, builds: Builds }} subject
 * @param {'warm' | 'cold'} state Cold is from start-up to the first result.
 * @returns {Promise<Record<string, Cell>>} In milliseconds.
 */
export async function timeWorkload(settings, { engine, program, workload, builds }, state) {
  console.error(`  ${program.name} ${workload} on ${engine}`);
  const stableRunCount = state === 'cold' ? 0 : settings.stableRunCount;
  const unsettled = new Set();
  /** @type {Outcome | undefined} */
  let original;
  /** @type {(build: Build, name: string) => Promise<Session<Outcome>>} */
  const checked = async (build, name) => {
    const request = { workload, wasm: build.wasm, driver: build.driver, stableRunCount };
    // The shortest wait there is, so that waiting does not hide what suspending costs.
    const session = await launchWorkload(engine, program, { ...request, pause: 'microtask' });
    const { checksum, suspensions } = session.first;
    if (session.first.unsettled) unsettled.add(name);
    if (name === 'original') original = session.first;
    const right = checksum === original?.checksum;
    if (right && (suspensions > 0 || workload === 'compute' || name === 'original')) return session;
    await session.end();
    if (!original) throw new Error('the original failed');
    throw new Error(right ? 'never suspended' : `gave ${checksum}, not ${original?.checksum}`);
  };
  /** @type {(build: Build, name: string) => Promise<number>} */
  const firstResult = async (build, name) =>
    (await (await checked(build, name)).end()).firstResultMs;
  // What jsc's optimiser makes of a program differs from one process to the next.
  const rounds = settings.rounds + (engine === 'jsc' && workload === 'compute' ? 2 : 0);
  const measure = () =>
    state === 'cold'
      ? compareBuilds(builds, settings.coldRounds, firstResult)
      : compareWarm(builds, { ...settings, rounds }, checked);
  let cells = await measure();
  // jsc crashes now and then, and without the original there is nothing to compare with.
  if (cells.original && 'failure' in cells.original) cells = await measure();
  for (const name of unsettled) Object.assign(cells[name] ?? {}, { unsettled: true });
  return cells;
}

/**
 * Each selected program that has a workload, with each selected engine that it is timed on.
 * @param {Settings} settings
 * @param {WorkloadName} workload
 * @returns {{ engine: Engine, program: Program, workload: WorkloadName }[]}
 */
export function listSubjects({ engines, programs }, workload) {
  return engines.flatMap((engine) =>
    programs
      .filter((program) => (program.timedOn ?? program.engines).includes(engine))
      .filter((program) => program.workloads.includes(workload))
      .map((program) => ({ engine, program, workload })),
  );
}
