// Unpublished work. One name can have several drafts, so no tab ever writes over another's.
//
// Each save stores a draft under a new id, and removes the one that it continues. A tab remembers
// the drafts that it has saved, and stores one again if another tab removes it.

import { Records, randomId } from './storage.js';

/** By id, for all tabs: `{ id, name, source, setup, parent, edited }`. */
const shared = new Records(localStorage, 'text');
/** By name: this tab's own, and a copy of them that lasts through a reload. */
const own = new Map();
const ownCopies = new Records(sessionStorage, 'text');
const setups = [new Records(sessionStorage, 'setup'), new Records(localStorage, 'setup')];

/** For each own draft that the browser had no room for, the id of its last state that it did. */
const unsaved = new Map();

/** The first release kept one record for each name, with its setup and perhaps its text. */
function takeOverFirstForm(storage, store) {
  const records = new Records(storage, 'draft');
  for (const [name, { source, setup, parent, isEdited }] of records.entries()) {
    new Records(storage, 'setup').set(name, setup);
    const draft = { id: randomId(), name, source, setup, parent, edited: Date.now() };
    if (!records.giveWayTo(name, () => !isEdited || store(draft)) && !own.has(name)) own.set(name, draft);
  }
}

function restoreOwn() {
  for (const draft of own.values()) {
    if (!shared.get(draft.id) && !shared.set(draft.id, draft) && !unsaved.has(draft.name)) unsaved.set(draft.name, draft.id);
  }
}

takeOverFirstForm(localStorage, (draft) => shared.set(draft.id, draft));
takeOverFirstForm(sessionStorage, (draft) => {
  const twin = shared.entries().find(([, it]) => it.name === draft.name && it.source === draft.source);
  return ownCopies.set(draft.name, twin?.[1] ?? draft);
});
for (const [name, draft] of ownCopies.entries()) own.set(name, draft);
restoreOwn();
addEventListener('storage', restoreOwn);

/** Every draft: this tab's, then the others from the newest down. */
export function all() {
  const others = shared.entries().map(([, draft]) => draft).filter((draft) => unsaved.get(draft.name) !== draft.id);
  return [...own.values(), ...others.sort((a, b) => b.edited - a.edited)];
}

export const loadOwn = (name) => own.get(name);

export const load = (name) => all().find((draft) => draft.name === name);

/** Saves `source`, `setup` and `parent` in place of the draft `before`, and gives the new draft. */
export function save(name, content, before) {
  const edited = before?.source === content.source ? before.edited : Date.now();
  const draft = { ...structuredClone(content), id: randomId(), name, edited };
  const replaced = unsaved.get(name) ?? before?.id ?? '';
  if (shared.giveWayTo(replaced, () => shared.set(draft.id, draft))) unsaved.delete(name);
  else unsaved.set(name, replaced);
  own.set(name, draft);
  if (!ownCopies.set(name, draft)) ownCopies.delete(name);
  return draft;
}

/** Leaves this tab's draft of `name` among the others, unless it is stored nowhere else. */
export function setAside(name) {
  if (unsaved.has(name)) return false;
  own.delete(name);
  ownCopies.delete(name);
  return true;
}

/** Removes each draft of `name` that has this text. */
export function discard(name, source) {
  if (own.get(name)?.source === source) {
    shared.delete(unsaved.get(name) ?? '');
    unsaved.delete(name);
    setAside(name);
  }
  for (const [id, draft] of shared.entries()) {
    if (draft.name === name && draft.source === source) shared.delete(id);
  }
}

/** The names whose drafts would be lost with this tab. */
export const atRisk = () => [...unsaved.keys()];

export const loadSetup = (name) => setups[0].get(name) ?? setups[1].get(name);

export function saveSetup(name, setup) {
  for (const records of setups) records.set(name, setup);
}

export function discardSetup(name) {
  for (const records of setups) records.delete(name);
}
