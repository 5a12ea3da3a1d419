// `wasm-suspend/inject/load-time`, which the plugins import by default.
import { installLoadTime } from './install.js';
import { getTransformerUrl } from './transformer-url.js';

installLoadTime(getTransformerUrl, true);
