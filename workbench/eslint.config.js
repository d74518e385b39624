import { readFileSync } from 'node:fs';

import js from '@eslint/js';
import globals from 'globals';

/** @type {{exclude: string[]}} The bundle and the modules with no type annotations, which neither check covers. */
const { exclude } = JSON.parse(readFileSync(new URL('tsconfig.json', import.meta.url), 'utf8'));

export default [
  { ignores: exclude },
  js.configs.recommended,
  { files: ['page/**/*.js'], languageOptions: { globals: globals.browser } },
  { files: ['*.js', 'codemirror/*.js'], languageOptions: { globals: globals.node } },
];
