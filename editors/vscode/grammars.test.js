import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import test from 'node:test';

import oniguruma from 'vscode-oniguruma';
import textmate from 'vscode-textmate';

const wasm = createRequire(import.meta.url).resolve('vscode-oniguruma/release/onig.wasm');
const registry = new textmate.Registry({
  onigLib: oniguruma.loadWASM(readFileSync(wasm).buffer).then(() => oniguruma),
  loadGrammar: async (scope) => JSON.parse(readFileSync(new URL(`grammars/${scope.split('.')[1]}.json`, import.meta.url))),
});

/** Each coloured piece of the line, with the first two words of its innermost scope. */
async function coloured(language, line) {
  const { tokens } = (await registry.loadGrammar(`source.${language}`)).tokenizeLine(line, textmate.INITIAL);
  const shown = (token) => `${line.slice(token.startIndex, token.endIndex).trim()} ${token.scopes.at(-1).split('.', 2).join('.')}`;
  return tokens.filter((token) => token.scopes.length > 1).map(shown);
}

test('a script', async () => {
  assert.deepEqual(await coloured('dscript', `test "点" { int test = 25'00; return g('a'); } // end`), [
    'test keyword.other', '" string.quoted', '点 string.quoted', '" string.quoted', 'int storage.type', "25'00 constant.numeric",
    'return keyword.control', 'g entity.name', "'a' string.quoted", '// end comment.line',
  ]);
  assert.ok((await coloured('dscript', 'f"a {len(b)} // c"')).includes('len entity.name'));
});

test('formulas', async () => {
  assert.deepEqual(await coloured('dsf', 'score = if(`a b` in ["#"], x1, 1e-3) # why'), [
    'score entity.name', 'if keyword.other', '`a b` variable.other', 'in keyword.other', '"#" string.quoted', 'x1 variable.other',
    '1e-3 constant.numeric', '# why comment.line',
  ]);
});
