// Checks options that come from untyped code, where a misspelt one would be ignored in silence.

/** What an option must be, in words and as a test. */
export type Rule = readonly [string, (value: unknown) => boolean];

const isString = (value: unknown): boolean => typeof value === 'string';

export const flag: Rule = ['true or false', (value) => typeof value === 'boolean'];
export const string: Rule = ['a string', isString];

/** Throws a `TypeError` that names the first option that breaks its rule. */
export function checkRules(options: object, known: Record<string, Rule>): void {
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(known, name)) continue;
    const [expected, test] = known[name];
    if (value !== undefined && !test(value)) {
      throw new TypeError(`wasm-suspend's option \`${name}\` must be ${expected}`);
    }
  }
}
