// Builds page/codemirror.js, which is committed so that `cargo build` needs no Node.

import { readFileSync, writeFileSync } from 'node:fs';

import { buildSync } from 'esbuild';

const { outputFiles, metafile } = buildSync({
  entryPoints: ['codemirror/entry.js'], bundle: true, minify: true, format: 'esm', legalComments: 'none', metafile: true, write: false,
});

/** @type {Map<string, string[]>} The bundled packages, by the text of their licence. */
const licences = new Map();
const folders = Object.keys(metafile.inputs).flatMap((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
for (const folder of [...new Set(folders)].sort()) {
  const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
  const text = readFileSync(`${folder}/LICENSE`, 'utf8').trim();
  licences.set(text, [...(licences.get(text) ?? []), `${name} ${version}`]);
}
const notices = [...licences].map(([text, packages]) => `${packages.join(', ')}:\n\n${text}`);
writeFileSync('page/codemirror.js', `/*! Built by \`npm run bundle\`. Do not edit.\n\n${notices.join('\n\n')}\n*/\n${outputFiles[0].text}`);
