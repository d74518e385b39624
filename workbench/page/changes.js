// Requests that add a version. Each is followed until it is known whether it did.

import { Failure, post } from './api.js';
import { Records, randomId } from './storage.js';

const ASK_AGAIN_AFTER = 1000;
const PATIENCE = 5000;

/**
 * @typedef {object} Request
 * @property {'publish' | 'rollback' | 'withdraw' | 'share' | 'approve'} path
 * @property {string} [name] Unless the body has it.
 * @property {{name?: string, parent?: number, source?: string, to?: number, [key: string]: unknown}} body
 *
 * @typedef {object} Outcome With none of these, it was cancelled.
 * @property {number | null} [version]
 * @property {number} [proposal] If it waits for approval.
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
    this.name = request.name ?? request.body.name;
    this.id = id;
    pending.add(this);
    unsettled.set(id, request);
  }

  async send() {
    try {
      this.#settle(await post(this.request.path, { ...this.request.body, id: this.id }));
    } catch (error) {
      const failure = /** @type {Failure} */ (error);
      // The version may have been saved before the server, or a proxy before it, failed.
      const isRefusal = failure.status >= 400 && failure.status < 500;
      // A browser may send a request twice, and the second then conflicts with the first.
      const first = failure.status === 409 && await post('cancel', { id: this.id }).catch(() => null);
      if (first?.version || first?.proposal) this.#settle(first);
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
      else if (answer.version || answer.proposal) this.#settle(answer);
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
    const version = this.outcome?.version;
    const [what, not, done] = {
      publish: [`version ${(body.parent ?? 0) + 1} of ${this.name} was published`, 'Not published',
        body.promotes ? `It is promoted: version ${version} of ${this.name} is published.` : `Version ${version} is published.`],
      rollback: [`${this.name} was rolled back`, 'Not rolled back', `Rolled back to version ${body.to}.`],
      withdraw: [`${this.name} was withdrawn`, 'Not withdrawn', 'It is withdrawn: each host scores by the base as soon as it hears of that.'],
      share: [`the share of ${this.name} was set`, 'Not set', 'The share is set.'],
      approve: [`the change to ${this.name} was approved`, 'Not approved', `Approved: version ${version} of ${this.name} is published.`],
    }[path];
    if (!this.outcome) {
      const cause = this.state === 'cancelling' ? 'Cancelling' : 'The workbench has not answered';
      return `${cause}. It is unknown whether ${what}, and this page will say as soon as it can.`;
    }
    const { proposal, failure } = this.outcome;
    if (failure) return `${not}: ${failure.message}`;
    if (!version && !proposal) return `${not}: it was cancelled in time.`;
    const result = proposal ? 'It waits under Approvals for a second person.' : done;
    return this.state === 'cancelling' ? `It was too late to cancel. ${result}` : result;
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
