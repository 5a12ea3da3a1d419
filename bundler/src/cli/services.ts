// Runs the native commands' code with Node as its host. The caller is crate/src/command.rs.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { fileURLToPath } from 'node:url';
import { getSystemErrorMap } from 'node:util';
import { commitFile, discardFile, stageFile, type Staged } from '../files.js';
import { callExport, type Service } from '../transformer/bridge.js';
import { getFullBuild } from '../transformer/full.js';
import { decodeUtf8 } from '../transformer/utf8.js';
import { listPathCandidates, runProcess } from './processes.js';
import { readAll, writeAll } from './streams.js';

const args = process.argv.slice(2);
const stagedFiles: (Staged | undefined)[] = [];
const temporaryDirectories: string[] = [];
let lastError: NodeJS.ErrnoException;

/** The crate takes a missing reply to mean an error, and then asks for its code and message. */
function catchErrors(service: Service): Service {
  return (...parts) => {
    try {
      return service(...parts) ?? true;
    } catch (error) {
      lastError = error as NodeJS.ErrnoException;
      return false;
    }
  };
}

const fallibleServices: Record<string, Service> = {
  readFile: (path) => fs.readFileSync(decodeUtf8(path)),
  stageFile: (path, bytes) => String(stagedFiles.push(stageFile(decodeUtf8(path), bytes)) - 1),
  commitFile: (handle) => commitFile(stagedFiles[Number(decodeUtf8(handle))]),
  discardFile: (handle) => discardFile(stagedFiles[Number(decodeUtf8(handle))]),
  setExecutable: (path) => fs.chmodSync(decodeUtf8(path), 0o755),
  createDirectory: (path) => fs.mkdirSync(decodeUtf8(path), { recursive: true }),
  createTemporaryDirectory() {
    temporaryDirectories.push(fs.mkdtempSync(join(tmpdir(), 'wasm-suspend-')));
    return temporaryDirectories.at(-1);
  },
  canonicalize: (path) => fs.realpathSync(decodeUtf8(path)),
  readStdin: () => readAll(0),
  writeStdout: (bytes) => writeAll(1, bytes),
  writeStderr: (bytes) => writeAll(2, bytes),
  runProcess(...parts) {
    const [stdoutMode, name, value, program, ...args] = parts.map((part) => decodeUtf8(part));
    const { status, stdout } = runProcess(program, args, { [name]: value }, stdoutMode === 'pipe');
    return Uint8Array.of(status, ...stdout);
  },
};

const infallibleServices: Record<string, Service> = {
  takeArgument: () => args.shift(),
  isTerminal: (descriptor) => isatty(Number(decodeUtf8(descriptor))),
  listPathCandidates: (name) => listPathCandidates(decodeUtf8(name)).join('\0'),
  getOptCommand: () => `${process.execPath}\0${fileURLToPath(new URL('opt.js', import.meta.url))}`,
  getVariable: (name) => process.env[decodeUtf8(name)],
  getElapsedMilliseconds: () => performance.now().toFixed(),
  getErrorCode: () => lastError.code,
  // Node's own message repeats the path, or names a temporary file.
  getErrorMessage: () => getSystemErrorMap().get(lastError.errno ?? 0)?.[1] ?? lastError.message,
};

/** Runs a command on the arguments of this process, and sets the exit code. */
export function runCommand(commandName: 'wasm-suspend' | 'wasm-suspend-opt'): void {
  const services: Record<string, Service> = {
    ...infallibleServices,
    getCommandName: () => commandName,
  };
  for (const [name, service] of Object.entries(fallibleServices)) {
    services[name] = catchErrors(service);
  }
  try {
    process.exitCode = callExport(getFullBuild(), 'command', services);
  } catch (error) {
    stagedFiles.forEach(discardFile);
    console.error(`error: ${(error as Error).message}`);
    process.exitCode = 1;
  } finally {
    for (const path of temporaryDirectories) fs.rmSync(path, { recursive: true, force: true });
  }
}
