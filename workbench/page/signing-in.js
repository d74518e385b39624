// The dialog that asks for a token, and says what was wrong with the last.

import { dialog, failure, hint, html, show } from './dom.js';

/** @type {HTMLDialogElement | null} */
let asking = null;

/**
 * @param {string} token
 * @returns {Promise<string | null>} Why it does not open the workbench, if it does not.
 */
async function problemWith(token) {
  const response = await fetch('api/session', { headers: { authorization: `Bearer ${encodeURIComponent(token)}` } }).catch(() => null);
  if (!response) return 'the workbench does not answer';
  return response.ok ? null : response.json().then((body) => body.error, () => `the workbench answered ${response.status}`);
}

/** @param {string} problem With the token that this browser has, if it has one. */
export function askForToken(problem) {
  if (asking?.open) return;
  const input = html('input', { type: 'password', autocomplete: 'current-password', required: true, 'aria-label': 'Token' });
  const outcome = html('div', { id: 'outcome', role: 'alert' });
  /** @param {string} text */
  const explain = (text) => show(outcome, failure(`${text[0].toUpperCase()}${text.slice(1)}`));
  const submit = async () => {
    const token = input.value.trim().replace(/^.*#token=/, '');
    const found = await problemWith(token);
    if (found) {
      explain(found);
      input.select();
      return;
    }
    localStorage.setItem('token', token);
    location.reload();
  };
  if (problem) explain(problem);
  asking = dialog('Sign in', submit,
    hint('Paste your token. An admin makes one under Tokens, or with ', html('code', {}, 'dsvm token'), ' on the workbench’s machine.'),
    input, outcome, html('footer', {}, html('button', { class: 'primary' }, 'Continue')));
}

export function signOut() {
  localStorage.removeItem('token');
  location.reload();
}
