// The badges that say how a name stands: to its hosts, to its users, and to its file in the folder.

import { badge, html } from './dom.js';
import { percent } from './experiments.js';

/** @typedef {import('./types.js').FileEntry} FileEntry */

const FILE_STATES = {
  ahead: ['↑', 'File ahead', 'The folder’s file has a text that has not been published. `dsvm publish` publishes it.'],
  behind: ['↓', 'File behind', 'The folder’s file lacks what is published. `dsvm pull` writes that into it.'],
};

/**
 * @param {FileEntry} file
 * @param {boolean} isShort
 * @returns {HTMLElement | false}
 */
function fileMark({ file_state: state, is_withdrawn: isWithdrawn }, isShort) {
  if (!state || state === 'same' || isWithdrawn) return false;
  const [arrow, words, title] = FILE_STATES[state];
  return html('span', { class: `badge ${state}`, title, 'aria-label': words }, isShort ? arrow : `${arrow} ${words}`);
}

/**
 * For the list of names.
 * @param {FileEntry} file
 * @returns {unknown[]}
 */
export function marksOf(file) {
  if (!file.version) return [];
  const state = file.is_withdrawn ? 'off' : file.share ? percent(file.share.share) : `v${file.version}`;
  return [fileMark(file, true), file.is_failing ? badge('failing', 'bad') : badge(state, file.share ? 'good' : '')];
}

/**
 * For the heading of its page.
 * @param {FileEntry | undefined} file
 * @returns {unknown[]}
 */
export function longMarksOf(file) {
  if (!file) return [];
  return [file.share && badge(`${percent(file.share.share)} of ${file.share.layer}`, 'good'), file.is_failing && badge('Failing', 'bad'), fileMark(file, false)];
}
