// Two versions on a log: their metrics, and the requests in which they differ most.

import { badge, count, failure, hint, html, pressable, row, table } from './dom.js';

/**
 * @typedef {{id: string, items: number, changed_ranks: number, has_other_winner: boolean, metric: [number, number] | null}} Request
 * @typedef {{difference: number, interval: [number, number] | null, verdict: string, wins: number, losses: number, ties: number}} Versus
 * @typedef {{metrics: Record<string, Record<string, number | null>>, comparisons: Record<string, {newer: Versus}>}} Evaluation
 * @typedef {{requests: Request[], evaluation: Evaluation | null, evaluation_problem: string | null}} Comparison
 */

const METRIC_OF_REQUESTS = 'ndcg@10';

/** @param {number | null} value */
const fixed = (value) => value?.toFixed(4) ?? 'none';

/** @param {number | null} value */
const signed = (value) => (value !== null && value >= 0 ? '+' : '') + fixed(value);

/**
 * @param {Evaluation} evaluation
 * @param {string[]} names
 * @returns {HTMLElement}
 */
function metricsTable({ metrics, comparisons }, names) {
  const rows = Object.entries(metrics).reverse().map(([metric, means]) => {
    const { difference, interval, verdict, wins, losses, ties } = comparisons[metric].newer;
    const tone = { better: 'good', worse: 'bad' }[verdict];
    return row([metric, `${fixed(means.older)} → ${fixed(means.newer)}`, [signed(difference), ' ', badge(verdict, tone)],
      interval?.map(signed).join(' to ') ?? 'too few requests', [wins, losses, ties].map(count).join(' / ')]);
  });
  return table(['Metric', html('span', { title: names.join(' → ') }, 'Before and after'), 'Change', '95% interval', 'Won / lost / tied'], rows, { id: 'metrics' });
}

/**
 * @param {Comparison} comparison
 * @param {string[]} names
 * @param {(id: string) => void} pick
 * @returns {unknown[]}
 */
export function requestsView({ requests, evaluation, evaluation_problem: problem }, names, pick) {
  if (requests.length === 0) return [];
  /** @param {Request} it */
  const requestRow = (it) => row(
    [it.id, `${count(it.changed_ranks)} of ${count(it.items)}`, it.has_other_winner ? badge('another', 'busy') : 'the same',
      ...(evaluation ? [it.metric?.map(fixed).join(' → ') ?? 'no positives'] : [])],
    pressable(() => pick(it.id)));
  return [
    evaluation && [html('h3', {}, 'Metrics, over all requests'), metricsTable(evaluation, names)],
    problem && failure(`There are no metrics: ${problem}`),
    !evaluation && !problem && hint('Choose a column under Label to see NDCG, MRR and MAP.'),
    html('h3', {}, requests.length === 1 ? 'This request' : `The requests that ${evaluation ? 'lost' : 'changed'} most`),
    table(['Request', 'Items that move', 'Winner', ...(evaluation ? [METRIC_OF_REQUESTS] : [])], requests.map(requestRow), { id: 'requests' }),
  ];
}
