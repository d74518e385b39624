// The versions of one name, and going back to one.

import { get } from './api.js';
import { ChangeDialog, reasonField } from './confirming.js';
import { badge, button, diff, empty, hint, html } from './dom.js';

/**
 * @typedef {import('./types.js').Page} Page
 * @typedef {import('./types.js').HistoryEntry & {source: string, diff: string}} Version
 */

/**
 * @param {number} seconds Since 1970.
 * @returns {HTMLElement}
 */
export function when(seconds) {
  return html('time', {}, new Date(seconds * 1000).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' }));
}

/** @param {import('./types.js').HistoryEntry} entry */
export const who = ({ author, approver }) => (author || 'unknown') + (approver ? `, approved by ${approver}` : '');

/**
 * @param {string} name
 * @param {number} to
 * @param {number} parent
 */
function askToRollBack(name, to, parent) {
  const [body, [field, reason]] = [{ name, to, parent }, reasonField()];
  const confirming = new ChangeDialog(`Roll ${name} back to version ${to}?`, 'Roll back',
    () => ({ path: 'rollback', body: { ...body, message: reason.value } }), field);
  confirming.preview('rollback/preview', body);
}

/**
 * @param {string} name
 * @param {number} parent
 */
export function askToWithdraw(name, parent) {
  const [field, reason] = reasonField();
  new ChangeDialog(`Withdraw ${name}?`, 'Withdraw', () => ({ path: 'withdraw', body: { name, parent, message: reason.value } }),
    hint('Hosts will score its requests by the base. A rollback brings it back, with no share of the users.'), field);
}

/**
 * @param {Page} page
 * @param {Version} it
 * @param {number} latest
 * @returns {HTMLElement}
 */
function versionCard(page, it, latest) {
  const { name, setup } = page;
  const [isLatest, isUsable] = [it.version === latest, !it.is_withdrawn && !it.is_damaged];
  const openAsDraft = () => page.openDraft({ source: it.source, setup, parent: latest, edited: Date.now() });
  return html('article', { class: 'version' },
    html('header', {},
      badge(`v${it.version}`, isLatest && isUsable ? 'good' : ''),
      html('strong', {}, it.is_damaged ? badge('Damaged in the database', 'bad') : it.message),
      !isLatest && isUsable && [
        button('Open as a draft', openAsDraft, { 'data-open': it.version, 'data-key': `open ${it.version}` }),
        button('Roll back to this', () => askToRollBack(name, it.version, latest), { 'data-roll-back': it.version, 'data-key': it.version }),
      ],
      isLatest && setup.base && !it.is_withdrawn && button('Withdraw', () => askToWithdraw(name, latest), { id: 'withdraw' })),
    html('p', { class: 'byline' }, who(it), ' · ', when(it.created)),
    it.diff && html('details', { open: isLatest }, html('summary', {}, 'Changes'), diff(it.diff)),
    !it.is_damaged && html('details', { class: 'whole' }, html('summary', {}, 'Whole text'), html('pre', { class: 'listing' }, it.source)));
}

/**
 * @param {Page} page
 * @returns {Promise<HTMLElement | HTMLElement[]>}
 */
export async function versionsView(page) {
  /** @type {Version[]} */
  const versions = await get('versions', { name: page.name });
  if (versions.length === 0) return empty('Not published yet', 'Every version stays here, and can be brought back.');
  const latest = versions[0].version;
  /**
   * @param {Version[]} some
   * @returns {HTMLElement[]}
   */
  const cards = (some) => {
    const oldest = some.at(-1)?.version ?? 0;
    const more = button('Show older', async () => {
      more.replaceWith(...cards(await get('versions', { name: page.name, from: oldest - 1 })));
    });
    return [...some.map((version) => versionCard(page, version, latest)), ...(oldest > 1 ? [more] : [])];
  };
  return cards(versions);
}
