// Where on the page one is, in its address, so that Back, a reload and a link all lead there.

import { html } from './dom.js';

/** @typedef {{view?: string, name?: string, tab?: string, request?: string, item?: string | number}} Place */

/** @type {(place: Place) => void} */
let goTo = () => {};

/**
 * @param {Place} place
 * @returns {string}
 */
function addressOf(place) {
  const given = Object.entries(place).filter(([, value]) => value !== undefined && value !== null);
  return `?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`;
}

/** @returns {Place} */
const here = () => Object.fromEntries(new URLSearchParams(location.search));

/**
 * Makes `place` a step of the history, unless it only fills in what the address left out.
 * @param {Place} place
 */
export function arriveAt(place) {
  const [old, address] = [here(), addressOf(place)];
  const wanted = new URLSearchParams(address);
  const isSame = Object.entries(old).every(([key, value]) => wanted.get(key) === value);
  const isFillingIn = isSame && !old.tab && !old.view;
  if (isFillingIn) history.replaceState(null, '', address);
  else if (address !== addressOf(old)) history.pushState(null, '', address);
}

/**
 * Calls `go` now, for each link, and for each step back or forward.
 * @param {(place: Place) => void} go
 */
export function followAddress(go) {
  goTo = go;
  addEventListener('popstate', () => go(here()));
  go(here());
}

/**
 * @param {Place} place
 * @param {Record<string, unknown>} attributes
 * @param {unknown[]} children
 * @returns {HTMLElement}
 */
export function link(place, attributes, ...children) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    goTo(place);
  };
  return html('a', { href: addressOf(place), onclick, ...attributes }, children);
}
