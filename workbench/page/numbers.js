// Scores in a few digits, of which none is wrong.

/** @typedef {number | string | null} Score The server sends text for what is not a finite number. */

const USUAL_DIGITS = 5;
const ALL_DIGITS = 17;

/**
 * Only decimals are rounded away, and a rounded number keeps its trailing zeros.
 * @param {Score} value
 * @param {number} digits
 * @returns {string}
 */
export function brief(value, digits = USUAL_DIGITS) {
  if (value === null) return 'missing';
  if (typeof value !== 'number') return value;
  const size = Math.abs(value);
  const isExact = digits >= ALL_DIGITS || Number(value.toPrecision(digits)) === value;
  if (size > Number.MAX_SAFE_INTEGER) return value.toExponential(isExact ? undefined : digits - 1);
  if (isExact || Number.isInteger(value)) return String(value);
  return size >= 10 ** (digits - 2) ? value.toFixed(1) : value.toPrecision(digits);
}

/**
 * Gives a function that writes each of `values` with as many digits as tell it from the others.
 * @param {Score[]} values
 * @param {number} least
 * @returns {(value: Score) => string}
 */
export function briefApart(values, least = USUAL_DIGITS) {
  const sorted = [...new Set(values.filter((value) => typeof value === 'number'))].sort((a, b) => a - b);
  /** @type {Map<Score, number>} */
  const digits = new Map();
  /** @param {Score} value */
  const digitsOf = (value) => digits.get(value) ?? least;
  /** @param {Score} value */
  const write = (value) => brief(value, digitsOf(value));

  let at = 1;
  while (at < sorted.length) {
    const pair = [sorted[at - 1], sorted[at]];
    if (Number(write(pair[0])) < Number(write(pair[1]))) {
      at += 1;
      continue;
    }
    const more = Math.min(...pair.map(digitsOf)) + 1;
    for (const value of pair) digits.set(value, Math.max(more, digitsOf(value)));
    // The smaller one is written differently now, and must still differ from the one before it.
    at = Math.max(1, at - 1);
  }
  return write;
}
