// `wasm-suspend/inject/load-time-native`, which the plugins import under `native: true`.
import { installLoadTime } from './install.js';
import { getTransformerUrl } from './transformer-url.js';

installLoadTime(getTransformerUrl, false);
