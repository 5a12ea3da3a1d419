// UTF-8, also for worklets and engine shells, which have no TextEncoder or TextDecoder.

export function decodeUtf8(bytes: Uint8Array): string {
  if (globalThis.TextDecoder) return new TextDecoder('utf-8', { ignoreBOM: true }).decode(bytes);
  const escapes = Array.from(bytes, (byte) => `%${byte.toString(16).padStart(2, '0')}`);
  return decodeURIComponent(escapes.join(''));
}

export function encodeUtf8(string: string): Uint8Array {
  if (globalThis.TextEncoder) return new TextEncoder().encode(string);
  const pieces = encodeURIComponent(string).match(/%..|./g) ?? [];
  return Uint8Array.from(pieces, (piece) =>
    piece[0] === '%' ? parseInt(piece.slice(1), 16) : piece.charCodeAt(0),
  );
}
