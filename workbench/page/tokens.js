// Making and revoking tokens.

import { get, post } from './api.js';
import { askFirst } from './confirming.js';
import { badge, button, dialog, failure, hint, html, row, show, table } from './dom.js';
import { when } from './versions.js';

/** @typedef {{name: string, role: string, created: number, created_by: string, revoked_by: string | null}} Token */

const ROLES = {
  person: 'A person: publishes and approves',
  ci: 'A CI job: publishes',
  host: 'Hosts: only follow, and read the metrics',
  admin: 'An admin: also manages tokens',
};

/** @param {() => void} redraw */
function askForNew(redraw) {
  const name = html('input', { id: 'token-name', required: true, maxlength: 100 });
  const role = html('select', { id: 'token-role' }, Object.entries(ROLES).map(([value, text]) => html('option', { value }, text)));
  const outcome = html('div', { id: 'outcome' });
  /** @param {{token: string}} answer */
  const reveal = ({ token }) => {
    node.close();
    redraw();
    const secret = html('input', { id: 'secret', readonly: true, value: token, 'aria-label': 'Token' });
    const shown = dialog(`The token of ${name.value}`, () => shown.close(), hint('Copy it now. Only its hash is stored, so it cannot be shown again.'),
      secret, html('footer', {}, html('button', { class: 'primary' }, 'Done')));
    secret.select();
  };
  const add = () => post('tokens/add', { name: name.value, role: role.value }).then(reveal, (error) => show(outcome, failure(error.message)));
  const node = dialog('New token', add, html('label', {}, 'Name, as the history will show it', name), html('label', {}, 'For', role), outcome,
    html('footer', {}, button('Cancel', () => node.close()), html('button', { id: 'confirm', class: 'primary' }, 'Make it')));
}

/**
 * @param {string} name
 * @param {() => void} redraw
 */
function askToRevoke(name, redraw) {
  const text = 'It stops working at once. Hosts that use it keep what they run.';
  askFirst({ title: `Revoke the token of ${name}?`, text, label: 'Revoke' }, () => post('tokens/revoke', { name }), redraw);
}

/**
 * @param {import('./types.js').Session} session
 * @param {() => void} redraw
 * @returns {Promise<unknown>}
 */
export async function tokensView(session, redraw) {
  /** @type {Token[]} */
  const tokens = await get('tokens');
  /** @param {Token} it */
  const state = ({ name, revoked_by: by }) => {
    if (by !== null) return badge(`Revoked by ${by}`);
    return name === session.name ? badge('Yours', 'good') : button('Revoke…', () => askToRevoke(name, redraw), { 'data-key': name });
  };
  return [
    html('div', { class: 'run' }, button('New token…', () => askForNew(redraw), { id: 'new-token', class: 'primary' })),
    table(['Name', 'Role', 'Made', 'By', ''], tokens.map((it) => row([it.name, it.role, when(it.created), it.created_by, state(it)])), { id: 'tokens' }),
  ];
}
