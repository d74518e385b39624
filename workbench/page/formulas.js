// The views of formulas, which all show one trial on the sample items.

import { post } from './api.js';
import { comparisonView } from './comparison.js';
import { badge, brief, button, count, empty, failure, hint, html, pressable, row, table } from './dom.js';
import { drawGraph } from './graph.js';

export class FormulaViews {
  tabs = ['Ranking', 'Inspect', 'Compare', 'Code'];

  /** `page` has the draft, and can `refresh` and `showTab`. */
  constructor(page) {
    this.page = page;
  }

  async update(hasErrors) {
    this.isStale = hasErrors;
    if (hasErrors) return;
    try {
      this.tried = await post('try', { ...this.page.draft(), item: this.item, focus: this.focus });
      this.error = null;
    } catch (error) {
      this.error = error.message;
    }
  }

  inspect = (item) => {
    this.item = item;
    this.page.showTab('Inspect');
    this.page.refresh();
  };

  view(tab) {
    if (this.error && !this.isStale) return failure(this.error);
    if (!this.tried) return this.isStale ? empty('No scores yet', 'They appear once the errors are mended.') : hint('Scoring…');
    const views = {
      Ranking: () => this.ranking(),
      Inspect: () => this.inspection(),
      Compare: () => comparisonView(this.tried, this.page.name, this.inspect),
      Code: () => [hint('The DScript that these formulas become.'), html('pre', { class: 'listing' }, this.tried.code)],
    };
    return html('div', { class: this.isStale && 'stale' }, views[tab]());
  }

  ranking() {
    const { ranking, outputs, columns, non_finite: nonFinite } = this.tried;
    const score = (value) => html('strong', { title: value }, brief(value));
    const rows = ranking.map((it) => row([it.rank, ...it.scores.map(score), ...it.cells], pressable(() => this.inspect(it.item))));
    return [
      hint(`The best ${count(ranking.length)} of ${count(this.tried.count)} items. Choose one to see how it is scored. `,
        nonFinite > 0 && badge(`${count(nonFinite)} not finite`, 'bad')),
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
      this.page.refresh();
    };
    const step = steps.find((it) => it.name === this.selected) ?? steps.find((it) => it.is_output);
    const stepRow = (it) => row(
      [html('code', {}, it.name), html('strong', { title: it.value }, brief(it.value, 7)), it.formula === null ? 'input' : html('code', {}, it.formula)],
      { class: it === step && 'selected', ...pressable(() => select(it.name)) });
    return [
      html('h3', { id: 'chosen' }, `${columns[0]} ${chosen.cells[0]}`, badge(`rank ${count(chosen.rank)} of ${count(this.tried.count)}`),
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
