// Finds and runs child processes.
import { spawnSync } from 'node:child_process';
import { constants } from 'node:os';
import { delimiter, resolve } from 'node:path';

/** Returns the path that the executable `name` would have in each directory of `PATH`. */
export function listPathCandidates(name: string): string[] {
  const fileName = process.platform === 'win32' ? `${name}.exe` : name;
  return (process.env.PATH ?? '').split(delimiter).map((directory) => resolve(directory, fileName));
}

/** Waits for a process. As in a shell, the status is 128 plus the signal that terminated it. */
export function runProcess(
  program: string,
  args: string[],
  variables: Record<string, string>,
  capturesStdout: boolean,
): { status: number; stdout: Uint8Array } {
  const { error, status, signal, stdout } = spawnSync(program, args, {
    env: { ...process.env, ...variables },
    stdio: capturesStdout ? ['ignore', 'pipe', 'inherit'] : 'inherit',
  });
  if (error) throw error;
  return {
    status: signal ? 128 + constants.signals[signal] : (status ?? 1),
    stdout: stdout ?? new Uint8Array(),
  };
}
