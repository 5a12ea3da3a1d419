// Adds the companion to what tsc has written to dist/.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const root = join(import.meta.dirname, '../..');
const directory = mkdtempSync(join(tmpdir(), 'wasm-suspend-'));
const file = join(directory, 'companion.wasm');
const command = ['run', '--quiet', '--release', '-p', 'wasm-suspend-cli', '--bin', 'wasm-suspend'];
try {
  execFileSync('cargo', [...command, '--', '--companion', file], { cwd: root, stdio: 'inherit' });
  // Escapes compress as well as the bytes do, and Base64 would be half as large again.
  const text = JSON.stringify(readFileSync(file, 'latin1')).replace(
    /\\u00(..)|\\.|[\x7f-\xff]/g,
    (match, hex) =>
      match[0] === '\\' && !hex ? match : `\\x${hex ?? match.charCodeAt(0).toString(16)}`,
  );
  writeFileSync(join(root, 'dist/abi/companion-bytes.js'), `export default ${text};\n`);
} finally {
  rmSync(directory, { recursive: true });
}
