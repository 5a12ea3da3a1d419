/** The companion, a character for each byte. `build.mjs` generates this module. */
declare const companionBytes: string;
export default companionBytes;
