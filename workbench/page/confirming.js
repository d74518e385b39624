// The dialog in which a change is confirmed and sent.

import { post } from './api.js';
import { Change } from './changes.js';
import { button, count, dialog, diff, failure, hint, html, quoting, show } from './dom.js';

/**
 * @typedef {{message: string, diff: string | null, is_drastic: boolean}} Consequence
 *
 * @typedef {object} Effect
 * @property {string | null} with
 * @property {number} requests
 * @property {number} items
 * @property {number} changed_scores
 * @property {number} changed_ranks
 * @property {number} changed_winners
 * @property {number} top
 * @property {number} top_overlap
 */

/**
 * For a request that adds no version.
 * @param {{title: string, text: string, label: string}} words
 * @param {() => Promise<unknown>} request
 * @param {() => void} ondone
 */
export function askFirst({ title, text, label }, request, ondone) {
  const outcome = html('div', { id: 'outcome' });
  const submit = () => request().then(() => {
    node.close();
    ondone();
  }, (error) => show(outcome, failure(error.message)));
  const node = dialog(title, submit, hint(text), outcome,
    html('footer', {}, button('Keep it', () => node.close()), html('button', { id: 'confirm', class: 'primary' }, label)));
}

/** @returns {[HTMLElement, HTMLInputElement]} A label, and the input in it. */
export function reasonField() {
  const input = html('input', { id: 'message', maxlength: 500, placeholder: 'For the history' });
  return [html('label', {}, 'Why', input), input];
}

/**
 * @param {Effect} effect
 * @returns {HTMLElement}
 */
export function effectView(effect) {
  const isLog = effect.requests > 1;
  /**
   * @param {string} value
   * @param {string} caption
   */
  const figure = (value, caption) => html('div', {}, html('strong', {}, value), caption);
  return html('div', { class: 'figures' },
    figure(count(effect.changed_scores), `of ${count(effect.items)} scores change`),
    figure(count(effect.changed_ranks), isLog ? 'items change rank in their request' : 'items change rank'),
    isLog && figure(`${count(effect.changed_winners)} of ${count(effect.requests)}`, 'requests get another winner'),
    figure(`${count(effect.top_overlap)} of ${count(effect.top)}`, isLog ? 'stay at the top of their request' : 'stay at the top'));
}

/**
 * @param {{diff: string, effect?: Effect | null, passed_tests?: number}} preview
 * @returns {unknown[]}
 */
function findingsView({ diff: changes, effect, passed_tests: tests = 0 }) {
  return [
    changes ? diff(changes) : hint('The text is the same as in the latest version.'),
    effect?.with && [hint(`On the sample, beside ${effect.with}:`), effectView(effect)],
    tests > 0 && html('p', { id: 'tests', class: 'passed' }, `✓ ${count(tests)} ${tests === 1 ? 'test passes' : 'tests pass'}`),
  ];
}

/**
 * @param {Consequence[]} consequences
 * @returns {HTMLElement[]}
 */
function consequencesView(consequences) {
  return consequences.map((it) => {
    const [summary, ...details] = it.message.split('\n');
    return html('div', { class: it.is_drastic ? 'consequence bad' : 'consequence' },
      html('p', {}, quoting(summary[0].toUpperCase() + summary.slice(1))),
      details.length > 0 && html('pre', {}, details.join('\n')), it.diff && diff(it.diff));
  });
}

export class ChangeDialog {
  findings = html('div', { id: 'findings' });
  outcome = html('div', { id: 'outcome', tabindex: -1 });
  /** @type {Change | null} */
  change = null;
  /** @type {string | undefined} What shows the server that the consequences have been seen. */
  accept;
  /** Enter in a field must not accept consequences that have not been read. */
  #mustBeClicked = false;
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
    this.submit = html('button', { id: 'confirm', class: 'primary', onclick }, label);
    this.node = dialog(title, () => this.#send(makeRequest()), children, this.findings, this.outcome,
      html('footer', {}, button('Cancel', () => this.node.close(), { id: 'cancel' }), this.submit));
    this.node.addEventListener('close', () => this.change?.cancel());
    this.node.addEventListener('keydown', (event) => {
      if (event.key !== 'Enter' || !this.#mustBeClicked || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      this.outcome.focus();
    });
  }

  /**
   * Shows what the change would do. Until then, it cannot be made.
   * @param {string} path
   * @param {object} body
   */
  async preview(path, body) {
    const request = new AbortController();
    this.node.addEventListener('close', () => request.abort());
    this.submit.disabled = true;
    show(this.outcome, hint('Trying it out…'));
    try {
      const answer = await post(path, body, request.signal);
      show(this.findings, findingsView(answer));
      this.#offer(answer);
    } catch (caught) {
      const error = /** @type {import('./api.js').Failure} */ (caught);
      if (error.status === 409) this.onconflict();
      else show(this.outcome, failure(error.message));
      this.submit.disabled = !error.mayPass;
    }
  }

  /** @param {{consequences: Consequence[], accept: string}} answer */
  #offer({ consequences, accept }) {
    this.accept = accept;
    this.#mustBeClicked = consequences.length > 0;
    show(this.outcome, consequencesView(consequences), consequences.some((it) => it.is_drastic) &&
      html('label', { class: 'drastic' }, html('input', { id: 'drastic', type: 'checkbox', required: true }), 'I mean to do this'));
    this.submit.textContent = consequences.length > 0 ? `${this.label} all the same` : this.label;
    this.submit.disabled = false;
  }

  /** @param {import('./changes.js').Request} request */
  #send(request) {
    if (this.submit.disabled || this.submit.hidden) return;
    this.submit.disabled = true;
    show(this.outcome, hint('Checking, and trying it out…'));
    this.change = new Change({ ...request, body: { ...request.body, accept: this.accept } });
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
    else if (refusal.body.consequences) {
      this.#offer(refusal.body);
      this.outcome.focus();
    } else {
      show(this.outcome, failure(change.describe()));
      this.submit.disabled = false;
    }
  }
}
