/** Decodes UTF-8. The shells of some engines, and audio worklets, have no `TextDecoder`. */
export const decodeUtf8 = (bytes: Uint8Array): string => {
  let escaped = '';
  for (const byte of bytes) escaped += (byte < 16 ? '%0' : '%') + byte.toString(16);
  return decodeURIComponent(escaped);
};
