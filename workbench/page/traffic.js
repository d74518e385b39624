// How each version's requests fare on the hosts: a table, and plots over time.

import { get } from './api.js';
import { badge, count, empty, failure, hint, html, row, svg, table } from './dom.js';

/**
 * @typedef {{requests: number, scored: number, nanoseconds: number, fallbacks: number[]}} Counts
 * @typedef {{name: string, version: number, total: Counts, lately: Counts, is_failing: boolean, steps: [number, Counts][]}} Series
 * @typedef {{now: number, step: number, causes: string[], versions: Series[]}} Traffic
 */

const [WIDTH, HEIGHT, MARGIN] = [640, 90, 16];

/** In seconds. */
const SHORTEST_PLOT = 300;

/** @type {Record<string, string>} */
const CAUSES = {
  not_loaded: 'not loaded',
  invalid: 'does not compile',
  failed: 'failed',
  timed_out: 'timed out',
  non_finite: 'NaN or infinite',
  displaced: 'taken off with another overlay',
};

/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @param {number} value */
const microseconds = (value) => `${value.toFixed(value < 100 ? 1 : 0)} µs`;

/** @param {Counts[]} all */
const meanTime = (all) => sum(all.map((it) => it.nanoseconds)) / 1000 / Math.max(1, sum(all.map((it) => it.scored)));

/**
 * @param {Counts} counts
 * @param {string[]} causes
 * @returns {string}
 */
function fallbacksInWords({ fallbacks }, causes) {
  return fallbacks.flatMap((amount, at) => (amount > 0 ? [`${count(amount)} ${CAUSES[causes[at]]}`] : [])).join(', ');
}

/**
 * Stacked bars, one for each step of time.
 * @param {Traffic} traffic
 * @param {Map<number, [number, string, string][]>} bars The height, class and title of each part.
 * @param {(value: number) => string} write
 * @param {string} label
 * @returns {SVGElement}
 */
function plot({ now, step }, bars, write, label) {
  const end = now - (now % step) + step;
  const span = Math.max(SHORTEST_PLOT, end - Math.min(...bars.keys()));
  const tallest = Math.max(...[...bars.values()].map((parts) => sum(parts.map((it) => it[0]))));
  const width = (WIDTH * step) / span;
  const shapes = [...bars].map(([start, parts]) => {
    let y = MARGIN + HEIGHT;
    return parts.filter(([value]) => value > 0).map(([value, tone, title]) => {
      const height = (HEIGHT * value) / tallest;
      y -= height;
      return svg('rect', { x: WIDTH * (1 - (end - start) / span), y, width: width * 0.9, height, class: tone }, svg('title', {}, title));
    });
  });
  const [top, bottom] = [MARGIN, MARGIN + HEIGHT];
  return svg('svg', { class: 'histogram plot', viewBox: `0 0 ${WIDTH} ${bottom + MARGIN}`, role: 'img', 'aria-label': label },
    [top, bottom].map((y) => svg('line', { x1: 0, x2: WIDTH, y1: y, y2: y })), shapes,
    svg('text', { x: 0, y: top - 4 }, write(tallest)),
    svg('text', { x: 0, y: bottom + 13 }, `${Math.round(span / 60)} min ago`),
    svg('text', { x: WIDTH, y: bottom + 13, 'text-anchor': 'end' }, 'now'));
}

/**
 * @param {Traffic} traffic
 * @param {Series[]} own
 * @returns {Node[]}
 */
function plots(traffic, own) {
  /** @type {Map<number, (Counts & {version: number})[]>} */
  const steps = new Map();
  for (const { version, steps: all } of own) {
    for (const [start, counts] of all) steps.set(start, [...(steps.get(start) ?? []), { ...counts, version }]);
  }
  /** @param {(all: (Counts & {version: number})[]) => [number, string, string][]} partsOf */
  const bars = (partsOf) => new Map([...steps].map(([start, all]) => [start, partsOf(all)]));
  const requests = bars((all) => all.flatMap((it) => [
    [it.scored, 'newer', `Version ${it.version} scored ${count(it.scored)}`],
    [sum(it.fallbacks), 'fallback', `Version ${it.version} fell back: ${fallbacksInWords(it, traffic.causes)}`],
  ]));
  const times = bars((all) => [[meanTime(all), 'older', microseconds(meanTime(all))]]);
  return [
    html('h3', {}, `Requests in each ${traffic.step} s`, html('span', { class: 'key newer' }, 'scored'), html('span', { class: 'key fallback' }, 'fell back')),
    plot(traffic, requests, count, 'Requests over time'),
    html('h3', {}, 'Mean time of a request'),
    plot(traffic, times, microseconds, 'Time of a request over time'),
  ];
}

/**
 * @param {string} name
 * @returns {Promise<Node[]>}
 */
export async function trafficView(name) {
  /** @type {Traffic | Error} */
  const traffic = await get('traffic', { name }, AbortSignal.timeout(5000)).catch((error) => error);
  if (traffic instanceof Error) return [failure(traffic.message)];
  const { causes, versions } = traffic;
  if (versions.length === 0) return [empty('No requests in the past hour', 'Hosts that follow these formulas report them every second.')];

  const failing = versions.filter((it) => it.is_failing).map(({ name: its, version, lately }) => failure(
    `Version ${version} of ${its} is failing. In the past minute ${count(sum(lately.fallbacks))} of its ` +
    `${count(lately.requests)} requests fell back: ${fallbacksInWords(lately, causes)}.`));
  /** @param {Series} it */
  const versionRow = (it) => row([
    [`${it.name}@${it.version} `, it.is_failing && badge('failing', 'bad')], count(it.total.requests), count(it.total.scored),
    html('span', { class: 'causes' }, fallbacksInWords(it.total, causes) || 'none'), it.total.scored > 0 ? microseconds(meanTime([it.total])) : '',
  ], { class: it.name === name && 'selected' });
  const own = versions.filter((it) => it.name === name);
  return [
    html('div', { id: 'failing' }, failing),
    ...(own.length > 0 ? plots(traffic, own) : [hint(`${name} has had no requests in the past hour.`)]),
    html('h3', {}, 'By version'),
    table(['Version', 'Requests', 'Scored', 'Fell back', 'Mean time'], versions.map(versionRow), { id: 'traffic' }),
    hint('A base counts every request, and scores those that no overlay does.'),
  ];
}
