// Reads from a binary module what decides whether it can ever need to suspend. This is JavaScript
// because its purpose is to avoid loading the transformer. It skips code and data.

export interface ModuleSummary {
  /** Whether it is transformed already, or holds its source already. */
  isProcessed: boolean;
  importsFunction: boolean;
  /** Whether it imports a table of functions, which links it to another instance. */
  importsTable: boolean;
  /** Whether a table, a global or a signature lets it get a function after instantiation. */
  receivesFunctions: boolean;
}

const SectionId = { custom: 0, type: 1, import: 2, table: 4, global: 6, export: 7 };
const ExternalKind = { function: 0, table: 1, memory: 2, global: 3, tag: 4 };
const HEADER = [0, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const FUNCTION_TYPE = 0x60;
const [REF_NULL, REF] = [0x63, 0x64];
const [V128, EXTERN, EXN] = [0x7b, 0x6f, 0x69];
const [END, GLOBAL_GET, I32_CONST, I64_CONST, F32_CONST, F64_CONST] = [
  0x0b, 0x23, 0x41, 0x42, 0x43, 0x44,
];

/** Whether `bytes` start as a core module does. */
export function hasModuleHeader(bytes: Uint8Array): boolean {
  return HEADER.every((byte, index) => bytes[index] === byte);
}

/** Returns `undefined` if the sections of `bytes` are malformed. */
export function summarizeModule(bytes: Uint8Array): ModuleSummary | undefined {
  if (!hasModuleHeader(bytes)) return undefined;
  const summary: ModuleSummary = {
    isProcessed: false,
    importsFunction: false,
    importsTable: false,
    receivesFunctions: false,
  };
  const holdsFunctionsByTable: boolean[] = [];
  try {
    for (const reader = new Reader(bytes.subarray(HEADER.length)); !reader.isAtEnd;) {
      const id = reader.readByte();
      const section = new Reader(reader.readSizedBytes());
      if (id === SectionId.custom) {
        const prefix = String.fromCharCode(...section.readSizedBytes().subarray(0, 12));
        summary.isProcessed ||= prefix === 'wasm-suspend';
      } else if (id === SectionId.import) {
        section.someItem(() => void readImport(section, summary, holdsFunctionsByTable));
      } else {
        summary.receivesFunctions ||= mayReceiveFunctions(id, section, holdsFunctionsByTable);
      }
    }
  } catch {
    return undefined;
  }
  return summary;
}

function readImport(
  reader: Reader,
  summary: ModuleSummary,
  holdsFunctionsByTable: boolean[],
): void {
  reader.skipName();
  reader.skipName();
  const kind = reader.readByte();
  if (kind === ExternalKind.function) {
    reader.readInteger();
    summary.importsFunction = true;
  } else if (kind === ExternalKind.table) {
    const holdsFunctions = reader.readMayHoldFunction();
    reader.skipLimits();
    holdsFunctionsByTable.push(holdsFunctions);
    if (holdsFunctions) summary.importsTable = summary.receivesFunctions = true;
  } else if (kind === ExternalKind.memory) {
    reader.skipLimits();
  } else if (kind === ExternalKind.global) {
    if (reader.readMayHoldFunction()) summary.receivesFunctions = true;
    reader.readByte();
  } else if (kind === ExternalKind.tag) {
    reader.readByte();
    reader.readInteger();
  } else {
    // The encoding is of a later proposal, so the rest is unknown.
    summary.importsFunction = summary.receivesFunctions = true;
    reader.stop();
  }
}

/** Any encoding that this does not know counts as a way to receive a function. */
function mayReceiveFunctions(
  id: number,
  reader: Reader,
  holdsFunctionsByTable: boolean[],
): boolean {
  const readTypes = (): boolean => reader.someItem(() => reader.readMayHoldFunction());
  switch (id) {
    case SectionId.type:
      return reader.someItem(
        () => reader.readByte() !== FUNCTION_TYPE || readTypes() || readTypes(),
      );
    case SectionId.table:
      return reader.someItem(() => {
        const hasInitializer = reader.peekByte() === 0x40;
        if (hasInitializer) return true;
        holdsFunctionsByTable.push(reader.readMayHoldFunction());
        reader.skipLimits();
      });
    case SectionId.global:
      return reader.someItem(() => {
        if (reader.readMayHoldFunction()) return true;
        reader.readByte();
        return !reader.skipConstant();
      });
    case SectionId.export:
      if (!holdsFunctionsByTable.includes(true)) return false;
      return reader.someItem(() => {
        reader.skipName();
        const kind = reader.readByte();
        const index = reader.readInteger();
        return kind === ExternalKind.table && holdsFunctionsByTable[index];
      });
    default:
      return false;
  }
}

/** Throws a `RangeError` at a read past the end. */
class Reader {
  #offset = 0;
  #isStopped = false;

  constructor(private readonly bytes: Uint8Array) {}

  get isAtEnd(): boolean {
    return this.#offset === this.bytes.length;
  }

  /** Makes `someItem` skip the remaining items. */
  stop(): void {
    this.#isStopped = true;
  }

  peekByte(): number {
    return this.bytes[this.#offset];
  }

  readByte(): number {
    this.#skipBytes(1);
    return this.bytes[this.#offset - 1];
  }

  /** Reads a LEB128 number as unsigned. */
  readInteger(): number {
    for (let value = 0, weight = 1; ; weight *= 0x80) {
      const byte = this.readByte();
      value += (byte & 0x7f) * weight;
      if (byte < 0x80) return value;
    }
  }

  readSizedBytes(): Uint8Array {
    const length = this.readInteger();
    this.#skipBytes(length);
    return this.bytes.subarray(this.#offset - length, this.#offset);
  }

  skipName(): void {
    this.#skipBytes(this.readInteger());
  }

  /** Reads the items of a vector until `readItem` returns true. */
  someItem(readItem: () => boolean | undefined): boolean {
    for (let count = this.readInteger(); count > 0 && !this.#isStopped; count--) {
      if (readItem()) return true;
    }
    return false;
  }

  /** Reads a value type, and returns whether a value of it can be or contain a function. */
  readMayHoldFunction(): boolean {
    const code = this.readByte();
    const heapType = code === REF_NULL || code === REF ? this.readInteger() : code;
    return code < V128 && heapType !== EXTERN && heapType !== EXN;
  }

  skipLimits(): void {
    const flags = this.readByte();
    const [hasMaximum, hasPageSize] = [flags & 1, (flags >> 3) & 1];
    for (let count = 1 + hasMaximum + hasPageSize; count > 0; count--) this.readInteger();
  }

  /** Skips a constant expression of one instruction. Returns false for any other. */
  skipConstant(): boolean {
    const opcode = this.readByte();
    if (opcode === F32_CONST || opcode === F64_CONST) this.#skipBytes(opcode === F32_CONST ? 4 : 8);
    else if ([GLOBAL_GET, I32_CONST, I64_CONST].includes(opcode)) this.readInteger();
    else return false;
    return this.readByte() === END;
  }

  #skipBytes(count: number): void {
    this.#offset += count;
    if (!(this.#offset <= this.bytes.length)) throw new RangeError('unexpected end of a section');
  }
}
