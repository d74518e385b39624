// Two versions side by side: their formulas, their scores and their code.

import { effectView } from './confirming.js';
import { badge, count, diff, empty, failure, hint, html, pressable, row, svg, table } from './dom.js';
import { briefApart } from './numbers.js';
import { requestsView } from './requests.js';

function histogram({ low, high, counts }, names) {
  const [width, height] = [600, 110];
  const step = width / counts[0].length;
  const tallest = Math.max(1, ...counts.flat());
  const bars = counts.map((series, side) => series.map((amount, bin) => {
    const size = (height * amount) / tallest;
    const shape = { x: bin * step + 1 + side * (step / 2 - 1), y: height - size, width: step / 2 - 1.5, height: size, rx: 1.5 };
    return svg('rect', { ...shape, class: side ? 'newer' : 'older' }, svg('title', {}, `${names[side]}: ${count(amount)} items`));
  }));
  const at = (share) => low + share * (high - low);
  const write = briefApart([0, 0.5, 1].map(at), 3);
  const label = (share, anchor) =>
    svg('text', { x: share * width, y: height + 16, 'text-anchor': anchor }, write(at(share)));
  return svg('svg', { class: 'histogram', viewBox: `0 0 ${width} ${height + 20}`, role: 'img', 'aria-label': 'Histogram of scores' },
    bars, label(0, 'start'), label(0.5, 'middle'), label(1, 'end'));
}

function moveRow({ item, row: place, label, ranks: [before, after], scores }, inspect) {
  const change = badge(`${after < before ? '▲' : '▼'} ${count(Math.abs(after - before))}`, after < before ? 'good' : 'bad');
  const cells = [count(place), label, change, `${count(before)} → ${count(after)}`, scores.map(briefApart(scores, 4)).join(' → ')];
  return row(cells, pressable(() => inspect(item)));
}

export function comparisonView(tried, name, inspect, pick) {
  const { comparison } = tried;
  if (!comparison) return empty('Nothing to compare with yet', 'Once this is published, each draft is compared with it here.');
  const { formulas, affected, moves } = comparison;
  const names = [comparison.with, name];
  const expression = (text, tone) => (text === null ? '' : html('code', { class: tone }, text));
  const formulaRow = (it) => row([html('code', {}, it.name), expression(it.old, 'removed'), expression(it.new, 'added')]);
  const tally = (what, [before, after]) => before + after > 0 && hint(`${what}: ${count(before)} before, ${count(after)} after.`);
  return [
    comparison.fault && failure(`This cannot be published: ${comparison.fault}.`),
    effectView(comparison.requests.length === 1
      ? { ...comparison, requests: 1, items: comparison.requests[0].items }
      : { ...comparison, requests: tried.requests, items: tried.count }),
    tally('Missing scores', comparison.missing),
    tally('Scores that are not finite', comparison.non_finite),
    tally('Dropped items', comparison.dropped),
    requestsView(comparison, names, pick),
    html('h3', {}, 'Formulas'),
    formulas.length > 0 ? table(['', ...names], formulas.map(formulaRow), { class: 'wrapping' }) : hint('They are the same.'),
    affected.length > 0 && hint(`Also affected: ${affected.join(', ')}`),
    html('h3', {}, 'Scores', html('span', { class: 'key older' }, names[0]), html('span', { class: 'key newer' }, names[1])),
    histogram(comparison.histogram, names),
    moves.length > 0 && [
      html('h3', {}, 'Biggest rank moves'),
      table(['Row', tried.columns[tried.id_column], 'Move', 'Rank', tried.outputs[0]], moves.map((it) => moveRow(it, inspect))),
    ],
    comparison.code && html('details', {}, html('summary', {}, 'Changes to the generated code'), diff(comparison.code)),
  ];
}
