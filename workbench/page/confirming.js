// The dialog in which a change is confirmed and sent.

import { Change } from './changes.js';
import { button, dialog, diff, failure, hint, html, quoting, show } from './dom.js';

/** @typedef {{message: string, diff: string | null}} Consequence */

/**
 * @param {Consequence[]} consequences
 * @returns {HTMLElement[]}
 */
function consequencesView(consequences) {
  return consequences.map((it) => {
    const [summary, ...details] = it.message.split('\n');
    return html('div', { class: 'consequence' },
      html('p', {}, quoting(summary[0].toUpperCase() + summary.slice(1))),
      details.length > 0 && html('pre', {}, details.join('\n')), it.diff && diff(it.diff));
  });
}

export class ChangeDialog {
  outcome = html('div', { id: 'outcome', tabindex: -1 });
  /** @type {Change | null} */
  change = null;
  /** @type {string | undefined} What shows the server that the consequences have been seen. */
  accept;
  /** @type {() => void} */
  onconflict = () => show(this.outcome, failure('Nothing was done: someone has published since. Look at the versions again.'));

  /**
   * @param {string} title
   * @param {string} label That of the button.
   * @param {() => import('./changes.js').Request} makeRequest
   * @param {unknown[]} children
   */
  constructor(title, label, makeRequest, ...children) {
    // The second click of a double click was aimed at what lay here before.
    /** @param {MouseEvent} event */
    const onclick = (event) => event.detail > 1 && event.preventDefault();
    this.label = label;
    this.submit = /** @type {HTMLButtonElement} */ (html('button', { id: 'confirm', class: 'primary', onclick }, label));
    this.node = dialog(title, () => this.#send(makeRequest()), children, this.outcome,
      html('footer', {}, button('Cancel', () => this.node.close(), { id: 'cancel' }), this.submit));
    this.node.addEventListener('close', () => this.change?.cancel());
  }

  /** @param {{consequences: Consequence[], accept: string}} answer */
  offer({ consequences, accept }) {
    this.accept = accept;
    show(this.outcome, consequencesView(consequences));
    this.submit.textContent = consequences.length > 0 ? `${this.label} all the same` : this.label;
    this.submit.disabled = false;
    // A second press of Enter must not accept what has not been read.
    if (consequences.length > 0) this.outcome.focus();
  }

  /** @param {import('./changes.js').Request} request */
  #send({ path, body }) {
    if (this.submit.disabled) return;
    this.submit.disabled = true;
    show(this.outcome, hint('Checking, and trying it out…'));
    this.change = new Change({ path, body: { ...body, accept: this.accept } });
    this.change.onchange = (change) => this.#showState(change);
    this.change.send();
  }

  /** @param {Change} change */
  #showState(change) {
    if (!change.outcome) {
      show(this.outcome, html('div', { class: 'notice' }, change.describe()));
      return;
    }
    const refusal = change.outcome.failure;
    if (!refusal) this.node.close();
    else if (refusal.status === 409) this.onconflict();
    else if (refusal.body.consequences) this.offer(refusal.body);
    else {
      show(this.outcome, failure(change.describe()));
      this.submit.disabled = false;
    }
  }
}
