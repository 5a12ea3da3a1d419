// What the plugins add to an app: the polyfill, and load-time transforms for unseen modules.
import { installAuto } from '../auto/install.js';
import { createUrlLoader } from '../auto/loader.js';

/**
 * Most programs export a table and never suspend. The modules that forward calls through one, such
 * as a component's trampolines and a linker's stubs, are small.
 */
const MAX_SPECULATIVE_SIZE = 1 << 20;

/**
 * A suspension cannot pass between transformed and native frames. So unless the build ships both
 * versions of its modules, `overridesNative` makes the unseen ones match the transformed ones.
 */
export function installLoadTime(getTransformerUrl: () => URL, overridesNative: boolean): void {
  const policy = { overridesNative, maxSpeculativeSize: MAX_SPECULATIVE_SIZE };
  installAuto(createUrlLoader(getTransformerUrl), policy);
}
