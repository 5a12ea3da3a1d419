// Starts Python, and runs a script that leans on the standard library.
import { loadPyodide } from 'pyodide';
import { serve } from '../harness/serve.mjs';
import { withFile } from '../harness/substitute.mjs';

const script = String.raw`
import collections, fractions, heapq, json, re, zlib

def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

def parse(word):
    try:
        return int(word)
    except ValueError:
        return len(word)

people = [{"id": i, "name": f"p{i * 7919 % 4001:x}"} for i in range(4000)]
text = json.dumps(sorted(people, key=lambda person: person["name"]))
words = re.findall(r"\w+", text)
repr([
    fibonacci(23),
    sum(map(parse, words)),
    collections.Counter(word[:2] for word in words).most_common(5),
    heapq.nsmallest(5, (person["name"] for person in json.loads(text))),
    sum(fractions.Fraction(1, n) for n in range(1, 500)),
    zlib.crc32(zlib.compress(text.encode())),
])`;

await serve({
  async compute(host) {
    const python = await withFile('pyodide.asm.wasm', host.wasm, () => loadPyodide());
    return () => python.runPython(script);
  },
});
