// The loader that webpack.ts sets on selected modules.
import type { LoaderContext } from 'webpack';
import type { Project } from './project.js';

export const raw = true;

export default function loadTransformed(this: LoaderContext<{ project: Project }>): Buffer {
  const warn = (message: string): void => this.emitWarning(new Error(message));
  return this.getOptions().project.readTransformed(this.resourcePath, warn);
}
