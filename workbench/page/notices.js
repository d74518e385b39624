// What has happened around a draft, which its author should know.

import { post } from './api.js';
import { button, dialog, diff, failure, hint, html, show } from './dom.js';
import { mergeInto } from './publishing.js';
import { askToWithdraw } from './versions.js';

/** @typedef {import('./types.js').Page} Page */

/**
 * @param {string} tone
 * @param {string} text
 * @param {HTMLElement[]} actions
 * @returns {HTMLElement}
 */
export function notice(tone, text, ...actions) {
  return html('div', { class: `notice ${tone}` }, html('span', {}, text), actions);
}

/**
 * @param {Page} page
 * @returns {HTMLElement[]}
 */
export function noticesOf(page) {
  const { warning } = page.latest;
  const others = page.otherDrafts().map((draft) => {
    const when = new Date(draft.edited).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' });
    return notice('quiet other-draft', `This browser has another draft of this file, from ${when}.`,
      button('Open it', () => page.openDraft(draft)));
  });
  return [...(warning ? [notice('', warning)] : []), ...failing(page), ...newerVersion(page), ...changedFile(page), ...usedDrafts(page), ...others];
}

/**
 * @param {Page} page
 * @returns {HTMLElement[]}
 */
function failing(page) {
  const { entry } = page;
  if (!entry?.is_failing) return [];
  const [cause, label, tab] = entry.is_refused
    ? ['a host cannot load it', 'See the hosts', 'Hosts']
    : ['its requests fall back to the base', 'See the requests', 'Experiments'];
  const withdraw = button('Withdraw…', () => askToWithdraw(entry.name, entry.version));
  return [notice('bad failing', `Version ${entry.version} is failing: ${cause}.`,
    button(label, () => page.showTab(tab)), ...(entry.base ? [withdraw] : []))];
}

/**
 * @param {Page} page
 * @returns {HTMLElement[]}
 */
function usedDrafts(page) {
  if (page.usedDrafts.length === 0) return [];
  const drafts = `your ${page.usedDrafts.length > 1 ? 'drafts' : 'draft'} of ${page.usedDrafts.join(', ')}`;
  const [text, action] = page.seesDrafts
    ? [`This is tried on ${drafts}. Publishing it uses what is published.`, 'Try it without']
    : [`This is tried without ${drafts}.`, 'Try it with'];
  return [notice('quiet used-drafts', text, button(action, () => page.seeDrafts(!page.seesDrafts), { id: 'see-drafts' }))];
}

/**
 * @param {Page} page
 * @returns {HTMLElement[]}
 */
function newerVersion(page) {
  const { version } = page.latest;
  if (page.parent === version) return [];
  if (!page.isEdited) {
    return [notice('', `This text is out of date: the latest version is ${version}.`, button('Open that', () => page.reopen()))];
  }
  const merge = () => mergeInto(page).catch((error) => node.replaceWith(notice('bad', `Not merged: ${error.message}`)));
  const node = notice('', `Version ${version} was published after your draft began.`,
    button('See what changed', () => page.showTab('Versions')), button('Merge it in', merge, { id: 'merge-in' }));
  return [node];
}

/**
 * @param {Page} page
 * @returns {HTMLElement[]}
 */
function changedFile(page) {
  const { version, source, on_disk: onDisk, file_checksum: checksum } = page.latest;
  const text = version > 0 ? onDisk : source;
  if (typeof text !== 'string' || !checksum || checksum === page.setup.file_checksum || text === page.source) return [];
  if (page.isEdited) {
    return [notice('changed-file', 'The file in the folder has changed, and your draft does not start from it.',
      button('See the difference', () => compareWithFile(page, text)))];
  }
  if (version === 0) {
    return [notice('changed-file', 'The file in the folder has changed since you opened it.', button('Open it again', () => page.reopen()))];
  }
  return [notice('quiet changed-file', 'The file in the folder has changed since this version was published.',
    button('Open it as a draft', () => page.openFileText(text)))];
}

/**
 * @param {Page} page
 * @param {string} text
 */
async function compareWithFile(page, text) {
  const changes = html('div', {}, hint('Comparing…'));
  /** @param {() => void} action */
  const closingFirst = (action) => () => {
    node.close();
    action();
  };
  const node = dialog(`${page.name} has changed in the folder`, () => node.close(),
    hint('The red lines are only in the file, and the green ones only in your draft.'), changes,
    html('footer', {},
      button('Open the file as a second draft', closingFirst(() => page.openFileText(text))),
      button('Keep mine over it', closingFirst(() => page.keepOverFile()), { id: 'keep-mine' }),
      html('button', { class: 'primary' }, 'Close')));
  try {
    show(changes, diff((await post('diff', page.draft())).file_diff ?? ''));
  } catch (error) {
    show(changes, failure(/** @type {Error} */ (error).message));
  }
}
