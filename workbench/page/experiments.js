// An overlay's share of the users, and its promotion into the base.

import { link } from './address.js';
import { post } from './api.js';
import { ChangeDialog, reasonField } from './confirming.js';
import { badge, button, dialog, empty, failure, hint, html, row, table } from './dom.js';
import { live } from './patch.js';
import { askToPublish } from './publishing.js';
import { trafficView } from './traffic.js';
import { askToWithdraw } from './versions.js';

/**
 * @typedef {import('./types.js').Page} Page
 * @typedef {import('./types.js').FileEntry} FileEntry
 */

/** @param {number} share */
export const percent = (share) => `${Number((100 * share).toFixed(2))}%`;

/**
 * @param {Page} page
 * @param {FileEntry[]} overlays
 */
function askForShare({ name, latest, entry, session }, overlays) {
  const layers = [...new Set(overlays.flatMap((it) => it.share?.layer ?? []))];
  const layer = html('input', { id: 'layer', required: true, maxlength: 100, list: 'layers', value: entry?.share?.layer ?? layers[0] ?? 'ranking' });
  const value = percent(entry?.share?.share ?? 0.01).slice(0, -1);
  const share = html('input', { id: 'share', type: 'number', required: true, min: 0, max: 100, step: 0.01, value, autofocus: true });
  const [field, reason] = reasonField();
  const body = () => ({ name, parent: latest.version, layer: layer.value, share: share.valueAsNumber / 100, message: reason.value });
  new ChangeDialog(`The users of ${name}`, 'Set the share', () => ({ path: 'share', body: body() }),
    hint('A user gets at most one overlay of each layer. Raising a share keeps its users, and another layer has other ones. ',
      session.requires_approval && 'A larger share waits for approval.'),
    html('label', {}, 'Layer', layer, html('datalist', { id: 'layers' }, layers.map((it) => html('option', { value: it })))),
    html('label', {}, 'Share, in percent', share), field);
  share.select();
}

/** @param {Page} page */
async function askToPromote(page) {
  try {
    const { parent, ...draft } = await post('promotion', { name: page.name });
    askToPublish(page, draft, parent, `Promote ${page.name} into ${draft.name}`);
  } catch (error) {
    const node = dialog(`${page.name} cannot be promoted`, () => node.close(), failure(/** @type {Error} */ (error).message),
      html('footer', {}, html('button', { class: 'primary' }, 'Close')));
  }
}

/**
 * @param {FileEntry[]} overlays
 * @param {string} current
 * @returns {HTMLElement}
 */
function sharesTable(overlays, current) {
  /** @param {FileEntry} it */
  const overlayRow = ({ name, share, is_failing: isFailing }) => row([
    [link({ name, tab: 'Experiments' }, {}, name), ' ', isFailing && badge('failing', 'bad')],
    share?.layer ?? '', share ? percent(share.share) : 'none', share && html('progress', { value: share.share }),
  ], { class: name === current && 'selected' });
  const inOrder = overlays.toSorted((a, b) => (a.share?.layer ?? '').localeCompare(b.share?.layer ?? ''));
  return table(['Overlay', 'Layer', 'Share', ''], inOrder.map(overlayRow), { id: 'shares' });
}

/**
 * @param {Page} page
 * @returns {Promise<unknown>}
 */
export async function experimentsView(page) {
  const { name, setup, latest } = page;
  if (latest.version === 0) return empty('Not published yet', 'A published overlay gets a share of the users here, and shows how its requests fare.');
  const overlays = page.files.filter((it) => it.base === (setup.base ?? name) && it.version > 0 && !it.is_withdrawn);
  return [
    Boolean(setup.base) && !latest.is_withdrawn && html('div', { class: 'run' },
      button('Set its share…', () => askForShare(page, overlays), { id: 'set-share', class: 'primary' }),
      button('Promote into the base…', () => askToPromote(page), { id: 'promote' }),
      button('Withdraw…', () => askToWithdraw(name, latest.version), { id: 'stop-experiment' })),
    overlays.length > 0 && sharesTable(overlays, name),
    await live(() => trafficView(name)),
  ];
}
