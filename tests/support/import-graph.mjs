// Builds the graph of imports between source files, as a map from each path to a set of paths.
import { posix } from 'node:path';

/** `sources` maps each path to its text. Imports of types count too. */
export function buildTypeScriptGraph(sources) {
  const listImports = (path, source) =>
    [...source.matchAll(/\b(?:from|import)\s*\(?'(\.[^']*)\.js'/g)]
      .map(([, specifier]) => `${posix.join(posix.dirname(path), specifier)}.ts`)
      .filter((target) => sources.has(target));
  return new Map([...sources].map(([path, source]) => [path, new Set(listImports(path, source))]));
}

/** A file imports each module that one of its paths names. Declaring a module is no import. */
export function buildRustGraph(sources) {
  const findFile = (...candidates) => candidates.find((path) => sources.has(path));
  const findCrateRoot = (directory) => findFile(`${directory}/lib.rs`, `${directory}/main.rs`);
  const findModule = (name) => findFile(`${name}.rs`, `${name}/mod.rs`) ?? findCrateRoot(name);

  const graph = new Map();
  for (const [path, source] of sources) {
    const self = path.replace(/(\/(mod|lib|main))?\.rs$/, '');
    let crate = posix.dirname(path);
    while (crate !== '.' && !findCrateRoot(crate)) crate = posix.dirname(crate);
    const imports = new Set();
    for (const segments of listRustPaths(source)) {
      let module = self;
      for (const segment of segments) {
        const next = { crate, self: module, super: posix.dirname(module) }[segment];
        if (!next && !findModule(`${module}/${segment}`)) break;
        module = next ?? `${module}/${segment}`;
      }
      if (module !== self && findModule(module)) imports.add(findModule(module));
    }
    graph.set(path, imports);
  }
  return graph;
}

/** Each path in the code as a list of segments, with the groups of `use` expanded. */
function listRustPaths(source) {
  let code = source.replace(/\/\/.*/g, '').replace(/#\[cfg\(test\)\]\s*mod \w+ \{[^]*/, '');
  const innermostGroup = /((?:\w+::)+)\{([^{}]*)\}/g;
  while (code.match(innermostGroup)) {
    code = code.replace(innermostGroup, (_, prefix, items) => {
      const names = items.split(',').filter((item) => item.trim());
      return names.map((name) => prefix + name.trim()).join(',');
    });
  }
  return [...code.matchAll(/\w+(?:::[\w*]+)+/g)].map(([path]) => path.split('::'));
}

/** Describes the cycles between files, or if there are none, those between sibling directories. */
export function findCycles(graph) {
  const cycles = searchCycles(graph);
  return cycles.length > 0 ? cycles : searchCycles(collapseToSiblings(graph));
}

/** Replaces each import by one between the two entries of the directory where the paths part. */
function collapseToSiblings(graph) {
  const siblings = new Map();
  for (const [path, imports] of graph) {
    for (const target of imports) {
      const ends = [path, target].map((file) => file.replace(/\.\w+$/, '').split('/'));
      const depth = ends[0].findIndex((segment, index) => segment !== ends[1][index]);
      if (depth < 0 || depth >= ends[1].length) continue;
      const [from, to] = ends.map((segments) => segments.slice(0, depth + 1).join('/'));
      siblings.set(from, (siblings.get(from) ?? new Set()).add(to));
    }
  }
  return siblings;
}

function searchCycles(graph) {
  const [cycles, visited] = [[], new Set()];
  const visit = (node, stack) => {
    if (stack.includes(node)) cycles.push([...stack.slice(stack.indexOf(node)), node].join(' -> '));
    if (visited.has(node)) return;
    visited.add(node);
    for (const next of graph.get(node) ?? []) visit(next, [...stack, node]);
  };
  for (const node of graph.keys()) visit(node, []);
  return cycles;
}
