#!/usr/bin/env node
// `npx wasm-suspend`.
import { runCommand } from './services.js';

runCommand('wasm-suspend');
