#!/usr/bin/env node
// `npx wasm-suspend-opt`.
import { runCommand } from './services.js';

runCommand('wasm-suspend-opt');
