// The list of names, with each base's overlays beneath it.

import { link } from './address.js';
import { button, byId, dialog, html, show } from './dom.js';
import * as drafts from './drafts.js';
import { marksOf } from './marks.js';

const GROUPS = [
  { title: 'Formulas', kinds: ['formulas'], extension: '.dsf' },
  { title: 'Scripts', kinds: ['script'], extension: '.ds' },
  { title: 'Host bindings', kinds: ['declarations'] },
  { title: 'Samples and models', kinds: ['items', 'request', 'model'], takesUploads: true },
];

export const kindOfNew = (name) => (/\.dsf$/i.test(name) ? 'formulas' : 'script');

/** Adds what exists only as a draft to the server's `files`. */
export function withDrafts(files) {
  const byName = new Map(drafts.all().toReversed().map((draft) => [draft.name, draft]));
  const unknown = [...byName.keys()].filter((name) => !files.some((file) => file.name === name)).sort();
  const entry = (name) => ({ name, kind: kindOfNew(name), base: byName.get(name).setup.base, version: 0 });
  return [...files, ...unknown.map(entry)].map((file) => ({ ...file, hasDraft: byName.has(file.name) }));
}

export function bases(files) {
  return files.filter((file) => file.kind === 'formulas' && !file.base).map((file) => file.name);
}

function askForName(extension, files, create) {
  const name = html('input', { required: true, id: 'new-name', placeholder: `name${extension}` });
  const base = extension === '.dsf' && html('select', { id: 'new-base' },
    bases(files).map((it) => html('option', { value: it }, `An overlay on ${it}`)),
    html('option', { value: '' }, 'A base of its own'));
  const submit = () => {
    const typed = name.value.trim();
    node.close();
    create(typed.toLowerCase().endsWith(extension) ? typed : typed + extension, base?.value || null);
  };
  const node = dialog(extension === '.dsf' ? 'New formulas' : 'New script', submit,
    html('label', {}, 'Name', name), base && html('label', {}, 'Kind', base),
    html('footer', {}, button('Cancel', () => node.close()), html('button', { class: 'primary' }, 'Create')));
}

export function showSidebar(files, current, { create, upload }) {
  const entry = (file, isNested) => link({ name: file.name },
    { class: isNested && 'nested', title: file.name, 'aria-current': file.name === current && 'page' },
    html('span', {}, file.name),
    file.hasDraft && html('i', { title: 'Has a draft' }),
    marksOf(file));

  const isNested = (file) => files.some((other) => other.name === file.base);
  const family = (file) => [entry(file), files.filter((it) => it.base === file.name).map((it) => entry(it, true))];
  show(byId('files'), GROUPS.map(({ title, kinds, extension, takesUploads }) => {
    const members = files.filter((file) => kinds.includes(file.kind) && !isNested(file));
    const add = takesUploads ? button('Upload', upload, { id: 'upload' }) : extension && button('+ New', () => askForName(extension, files, create), { 'aria-label': `New ${extension}` });
    return (add || members.length > 0) && [html('h2', {}, title, add), members.map(family)];
  }));
}
