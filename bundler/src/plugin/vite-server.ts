// Answers the requests that Vite's dev server would answer with a file as it is.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Connect, ViteDevServer } from 'vite';
import { plainScriptNames, toPosixPath } from './paths.js';
import { polyfillCopiedScript, transformerAssetName, transformerFile } from './polyfill.js';
import type { Project } from './project.js';

export function createMiddleware(
  project: Project,
  server: ViteDevServer,
): Connect.NextHandleFunction {
  return async (request, response, next) => {
    try {
      const path = getRequestedPath(server, request);
      const body = path && (await readReplacement(project, server, path));
      if (!body) return next();
      const type = plainScriptNames.test(path) ? 'text/javascript' : 'application/wasm';
      const headers = { 'Content-Type': type, 'Cache-Control': 'no-cache' };
      response.writeHead(200, { ...server.config.server.headers, ...headers }).end(body);
    } catch (error) {
      next(error);
    }
  };
}

/** The path without the base, unless the request is for a script that wraps the file. */
function getRequestedPath(
  { config }: ViteDevServer,
  { url = '' }: Connect.IncomingMessage,
): string | undefined {
  try {
    const { pathname, searchParams } = new URL(url, 'http://localhost');
    if (['import', 'url', 'init', 'source'].some((name) => searchParams.has(name))) return;
    const path = pathname.startsWith(config.base) ? pathname.slice(config.base.length) : pathname;
    // Normalised from the root, a path cannot leave the directory that it is joined to.
    return posix.normalize(toPosixPath(`/${decodeURI(path)}`));
  } catch {
    // Vite reports a malformed URL.
    return undefined;
  }
}

async function readReplacement(
  project: Project,
  server: ViteDevServer,
  path: string,
): Promise<Buffer | undefined> {
  const { base, publicDir, root, logger } = server.config;
  if (path === `/${transformerAssetName}`) return readFileSync(transformerFile);
  const publicFile = publicDir && join(publicDir, path);
  if (publicFile && existsSync(publicFile)) {
    if (project.isSelected(publicFile)) return project.readTransformed(publicFile, logger.warn);
    if (!plainScriptNames.test(path) || !statSync(publicFile).isFile()) return undefined;
    const url = base + transformerAssetName;
    return polyfillCopiedScript(project.settings, readFileSync(publicFile), url);
  }
  const absolutePath = /^\/@fs(?:\/(?=[a-z]:))?(.*)/i.exec(path)?.[1];
  const file = toPosixPath(absolutePath ?? join(root, path));
  if (!project.isSelected(file) || !(await isServingAllowed(server, file))) return undefined;
  return project.readTransformed(file, logger.warn);
}

async function isServingAllowed(server: ViteDevServer, file: string): Promise<boolean> {
  const { isFileLoadingAllowed } = await import('vite');
  // Vite 5 takes the server, where later versions take its configuration.
  const rules = server.environments ? server.config : server;
  return isFileLoadingAllowed(rules as Parameters<typeof isFileLoadingAllowed>[0], file);
}
