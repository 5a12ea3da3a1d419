const HEADER_SIZE = 8;
const CUSTOM_SECTION = 0;

/**
 * A module without its names and DWARF.
 * @param {Buffer} wasm
 * @returns {Buffer}
 */
export function stripDebugInfo(wasm) {
  let offset = HEADER_SIZE;

  /** @returns {number} */
  function readLeb128() {
    for (let value = 0, shift = 0; ; shift += 7) {
      const byte = wasm.readUInt8(offset++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  const kept = [wasm.subarray(0, HEADER_SIZE)];
  while (offset < wasm.length) {
    const start = offset;
    const id = wasm.readUInt8(offset++);
    const end = readLeb128() + offset;
    const nameLength = id === CUSTOM_SECTION ? readLeb128() : 0;
    const name = wasm.toString('utf8', offset, offset + nameLength);
    if (name !== 'name' && !name.startsWith('.debug_')) kept.push(wasm.subarray(start, end));
    offset = end;
  }
  return Buffer.concat(kept);
}
