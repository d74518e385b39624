// The views of formulas, which all show one trial on the sample items.

import { post } from './api.js';
import { comparisonView } from './comparison.js';
import { badge, button, count, empty, failure, hint, html, pressable, row, table } from './dom.js';
import { drawGraph } from './graph.js';
import { brief, briefApart } from './numbers.js';

export class FormulaViews {
  tabs = ['Ranking', 'Inspect', 'Compare', 'Code'];

  /** `page` has the draft, and can `refresh` and `showTab`. */
  constructor(page) {
    this.page = page;
  }

  /** All that a trial depends on. */
  state = () => JSON.stringify([this.page.state(), this.item, this.focus]);

  get isStale() {
    return this.triedAt !== this.state();
  }

  async update(hasErrors, signal) {
    this.hasErrors = hasErrors;
    if (hasErrors) {
      this.triedAt = null;
      return;
    }
    const state = this.state();
    try {
      this.tried = await post('try', { ...this.page.draft(), item: this.item, focus: this.focus }, signal);
      this.error = null;
    } catch (error) {
      if (error.mayPass) throw error;
      this.error = error.message;
    }
    this.triedAt = state;
  }

  inspect = (item) => {
    this.item = item;
    this.page.showTab('Inspect');
    this.page.refresh();
  };

  view(tab) {
    if (this.error) return html('div', { class: this.isStale && 'stale' }, failure(this.error));
    if (!this.tried) return this.hasErrors ? empty('No scores yet', 'They appear once the errors are mended.') : hint('Scoring…');
    const views = {
      Ranking: () => this.ranking(),
      Inspect: () => this.inspection(),
      Compare: () => comparisonView(this.tried, this.page.name, this.inspect),
      Code: () => [hint('The DScript that these formulas become.'), html('pre', { class: 'listing' }, this.tried.code)],
    };
    const cut = this.tried.is_cut &&
      html('p', { id: 'cut', class: 'notice' }, `Only the first ${count(this.tried.count)} items are scored. The sample has more.`);
    return html('div', { class: this.isStale && 'stale' }, cut, views[tab]());
  }

  ranking() {
    const { ranking, outputs, columns, requests, missing, non_finite: nonFinite } = this.tried;
    const writers = outputs.map((_, at) => briefApart(ranking.map((it) => it.scores[at])));
    const score = (value, at) => html('strong', { title: value }, writers[at](value));
    const listedRequests = ranking.filter((it) => it.rank === 1).length;
    const listed = requests > 1
      ? `The best items of ${count(listedRequests)} of ${count(requests)} requests, which have ${count(this.tried.count)} in all`
      : `The best ${count(ranking.length)} of ${count(this.tried.count)} items`;
    const rows = ranking.map((it) => row([it.rank, ...it.scores.map(score), ...it.cells], pressable(() => this.inspect(it.item))));
    return [
      hint(`${listed}. Choose one to see how it is scored. `,
        nonFinite > 0 && badge(`${count(nonFinite)} not finite`, 'bad'), ' ',
        missing > 0 && badge(`${count(missing)} missing`, 'bad')),
      table(['#', ...outputs, ...columns], rows, { id: 'ranking', class: 'numeric' }),
    ];
  }

  inspection() {
    const { chosen, columns, graph, steps } = this.tried;
    const select = (name) => {
      this.selected = name;
      this.page.showTab('Inspect');
    };
    const focusOn = (name) => {
      this.focus = name;
      this.page.showTab();
      this.page.refresh();
    };
    const step = steps.find((it) => it.name === this.selected) ?? steps.find((it) => it.is_output);
    const stepRow = (it) => row(
      [html('code', {}, it.name), html('strong', { title: it.value }, brief(it.value, 7)), it.formula === null ? 'input' : html('code', {}, it.formula)],
      { class: it === step && 'selected', ...pressable(() => select(it.name)) });
    return [
      html('h3', { id: 'chosen' }, `${columns[0]} ${chosen.cells[0]}`, badge(`rank ${count(chosen.rank)} of ${count(chosen.of)}`),
        steps.some((it) => it.is_overlaid) && html('span', { class: 'key overlaid' }, 'from the overlay')),
      html('div', { class: 'scrolling' }, drawGraph(graph, steps, step.name, select)),
      html('p', { class: 'chosen-step' }, html('code', {}, `${step.name} = ${step.formula ?? 'an input'}`), ' → ', html('strong', {}, brief(step.value, 15))),
      (graph.is_partial || this.focus) && hint('The graph is large, so only a part is drawn. ',
        step.formula !== null && button(`Draw from ${step.name}`, () => focusOn(step.name)), ' ',
        this.focus && button('Draw from the outputs', () => focusOn(null))),
      table(['Name', 'Value', 'Formula'], steps.toReversed().map(stepRow), { id: 'steps', class: 'wrapping' }),
    ];
  }
}
