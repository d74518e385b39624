// Unpublished work. A tab keeps its own copy too, so that two tabs cannot take each other's.

import { folderKey } from './api.js';

const PREFIX = `draft ${folderKey} `;

/** The draft of `name`: its source, its setup, and the version that it began from. */
export function load(name) {
  return JSON.parse(sessionStorage.getItem(PREFIX + name) ?? localStorage.getItem(PREFIX + name));
}

/** Says whether the browser had room for it. */
export function save(name, draft) {
  try {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(PREFIX + name, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

export function discard(name) {
  const own = sessionStorage.getItem(PREFIX + name);
  sessionStorage.removeItem(PREFIX + name);
  if (own === null || own === localStorage.getItem(PREFIX + name)) localStorage.removeItem(PREFIX + name);
}

export function names() {
  const keys = [...Object.keys(sessionStorage), ...Object.keys(localStorage)];
  return [...new Set(keys.filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length)))];
}
