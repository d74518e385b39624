// Requests that add a version. Each is followed until it is known whether it did.

import { Failure, post } from './api.js';
import { Records, randomId } from './storage.js';

const ASK_AGAIN_AFTER = 1000;
const PATIENCE = 5000;

/**
 * @typedef {object} Request
 * @property {'publish' | 'rollback' | 'withdraw'} path
 * @property {{name: string, parent: number, source?: string, to?: number, [key: string]: unknown}} body
 *
 * @typedef {object} Outcome With neither a version nor a failure, it was cancelled.
 * @property {number} [version]
 * @property {Failure} [failure]
 */

/** @type {Records<Request>} Those that a reload would otherwise forget. */
const unsettled = new Records(sessionStorage, 'change');

/** @type {Set<Change>} */
export const pending = new Set();

/** @type {(change: Change) => void} */
let observer = () => {};

export class Change {
  /** @type {'sent' | 'cancelling' | 'unknown'} */
  state = 'sent';
  /** @type {Outcome | null} */
  outcome = null;
  /** @type {((change: Change) => void) | null} A dialog that shows it, until that is closed. */
  onchange = null;

  /**
   * @param {Request} request
   * @param {string} id
   */
  constructor(request, id = randomId()) {
    this.request = request;
    this.id = id;
    pending.add(this);
    unsettled.set(id, request);
  }

  async send() {
    try {
      const { version } = await post(this.request.path, { ...this.request.body, id: this.id });
      this.#settle({ version });
    } catch (error) {
      const failure = /** @type {Failure} */ (error);
      // The version may have been saved before the server, or a proxy before it, failed.
      const isRefusal = failure.status >= 400 && failure.status < 500;
      // A browser may send a request twice, and the second then conflicts with the first.
      const first = failure.status === 409 && await post('cancel', { id: this.id }).catch(() => null);
      if (first?.version) this.#settle({ version: first.version });
      else if (isRefusal && this.state === 'sent') this.#settle({ failure });
      else await this.findOut('unknown', failure.status === 500 ? failure : undefined);
    }
  }

  /** It may be too late, which the outcome will show. */
  cancel() {
    this.onchange = null;
    if (this.state === 'sent') this.findOut('cancelling');
    else if (!this.outcome) this.#tell();
  }

  /**
   * Asks until the server says which version this made, or promises that it will make none.
   * @param {'cancelling' | 'unknown'} state
   * @param {Failure} [failure] Why, if it has made none.
   */
  async findOut(state, failure = new Failure(0, 'the workbench did not finish it')) {
    if (this.state !== 'sent' || this.outcome) return;
    this.state = state;
    this.#tell();
    while (!this.outcome) {
      const answer = await post('cancel', { id: this.id }, AbortSignal.timeout(PATIENCE)).catch(() => null);
      if (!answer) await new Promise((resolve) => setTimeout(resolve, ASK_AGAIN_AFTER));
      else if (answer.version) this.#settle({ version: answer.version });
      else this.#settle(state === 'cancelling' ? {} : { failure });
    }
  }

  /** @param {Outcome} outcome */
  #settle(outcome) {
    if (this.outcome) return;
    this.outcome = outcome;
    pending.delete(this);
    unsettled.delete(this.id);
    this.#tell();
  }

  #tell() {
    observer(this);
    this.onchange?.(this);
  }

  /** @returns {string} What is known of it, as a sentence. */
  describe() {
    const { path, body } = this.request;
    const what = {
      publish: `version ${body.parent + 1} of ${body.name} was published`,
      rollback: `${body.name} was rolled back`,
      withdraw: `${body.name} was withdrawn`,
    }[path];
    const not = { publish: 'Not published', rollback: 'Not rolled back', withdraw: 'Not withdrawn' }[path];
    if (!this.outcome) {
      const cause = this.state === 'cancelling' ? 'Cancelling' : 'The workbench has not answered';
      return `${cause}. It is unknown whether ${what}, and this page will say as soon as it can.`;
    }
    const { version, failure } = this.outcome;
    if (failure) return `${not}: ${failure.message}`;
    if (!version) return `${not}: it was cancelled in time.`;
    const done = {
      publish: `Version ${version} is published.`,
      rollback: `Rolled back to version ${body.to}.`,
      withdraw: 'It is withdrawn: each host scores by the base as soon as it hears of that.',
    }[path];
    return this.state === 'cancelling' ? `It was too late to cancel. ${done}` : done;
  }
}

/**
 * Tells `listener` of each step of every change, also of those that were under way before a reload.
 * @param {(change: Change) => void} listener
 */
export function followChanges(listener) {
  observer = listener;
  for (const [id, request] of unsettled.entries()) new Change(request, id).findOut('unknown');
}
