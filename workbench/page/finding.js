// The bar that picks a request of a log, and the items to list.

import { button, count, html, show } from './dom.js';

/**
 * @typedef {{request?: string, find?: string, rank?: number, only?: string, skip?: number}} Filter
 * @typedef {{request_ids: string[], missing: number, non_finite: number, dropped: number, matches: number, ranking: unknown[]}} Tried
 */

const PAGE = 200;

/** A browser is slow to offer more. Any id can still be typed. */
const MOST_OFFERED = 1000;

/** @type {['missing' | 'non_finite' | 'dropped', string][]} */
const UNRANKED = [['missing', 'missing'], ['non_finite', 'not finite'], ['dropped', 'dropped']];

export class FilterBar {
  /** @type {Filter} */
  filter = {};
  /** @type {string[]} */
  #ids = [];
  #offers = html('datalist', { id: 'request-ids' });
  #request = html('input', { id: 'pick-request', list: 'request-ids', placeholder: 'all', oninput: () => this.#readRequest() });
  #find = html('input', { id: 'find', type: 'search', placeholder: 'an id, or #rank', oninput: () => this.#readFind() });
  #requestField = html('label', {}, 'Request', this.#request, this.#offers);
  #findField = html('label', {}, 'Find', this.#find);
  #kinds = html('span', { class: 'kinds' });
  node = html('div', { hidden: true }, this.#requestField, this.#findField, this.#kinds);

  /**
   * @param {string | undefined} request
   * @param {(hasOtherRequest: boolean) => void} onchange
   */
  constructor(request, onchange) {
    this.filter.request = request;
    this.#request.value = request ?? '';
    this.onchange = onchange;
  }

  /** @param {Filter} part */
  change(part) {
    const before = this.filter.request;
    this.filter = { ...this.filter, skip: undefined, ...part };
    if ('request' in part && document.activeElement !== this.#request) this.#request.value = part.request ?? '';
    this.onchange(this.filter.request !== before);
  }

  #readRequest() {
    const id = this.#request.value;
    const isKnown = this.#ids.includes(id);
    this.#request.setCustomValidity(id && !isKnown ? 'The sample has no such request' : '');
    if (isKnown || !id) this.change({ request: id || undefined });
  }

  #readFind() {
    const text = this.#find.value.trim();
    const rank = Number(text.match(/^#\s*([\d,]{1,9})$/)?.[1].replaceAll(',', '')) || undefined;
    this.change({ rank, find: rank || ['', '#'].includes(text) ? undefined : text });
  }

  /**
   * @param {Tried | undefined} tried
   * @param {string} tab
   */
  update(tried, tab) {
    const ids = tried?.request_ids ?? [];
    if (ids !== this.#ids) show(this.#offers, ids.slice(0, MOST_OFFERED).map((id) => html('option', { value: id })));
    this.#ids = ids;
    this.#requestField.hidden = ids.length === 0;
    this.#findField.hidden = this.#kinds.hidden = tab !== 'Ranking';
    this.node.hidden = !tried || !(tab === 'Ranking' || (tab === 'Compare' && ids.length > 0));
    show(this.#kinds, UNRANKED.map(([kind, words]) => {
      const isChosen = this.filter.only === kind;
      const choose = () => this.change({ only: isChosen ? undefined : kind });
      return tried && (tried[kind] > 0 || isChosen) &&
        button(`${count(tried[kind])} ${words}`, choose, { id: `only-${kind}`, 'aria-pressed': String(isChosen) });
    }));
  }

  /**
   * @param {Tried} tried
   * @returns {HTMLElement | false}
   */
  pager({ matches }) {
    const skip = this.filter.skip ?? 0;
    return (matches > PAGE || skip > 0) && html('p', { class: 'pager' },
      button('Previous', () => this.change({ skip: Math.max(0, skip - PAGE) }), { id: 'previous', disabled: skip === 0 }),
      `${count(Math.min(skip + 1, matches))} to ${count(Math.min(skip + PAGE, matches))} of ${count(matches)}`,
      button('Next', () => this.change({ skip: skip + PAGE }), { id: 'next', disabled: skip + PAGE >= matches }));
  }
}
