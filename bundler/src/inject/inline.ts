// The text that the plugins put at the start of a script that the bundler does not process.
import { installLoadTime } from './install.js';
import { scriptUrl } from './script-url.js';

/** These are parameters of the function that the plugin wraps this script in. */
declare const transformerPath: string;
declare const moduleUrl: string | undefined;
declare const overridesNative: boolean;

installLoadTime(() => new URL(transformerPath, moduleUrl ?? scriptUrl), overridesNative);
