// The views of formulas, which all show one trial on the sample items.

import { post } from './api.js';
import { comparisonView } from './comparison.js';
import { badge, button, byId, count, empty, failure, hint, html, pressable, row, table } from './dom.js';
import { FilterBar } from './finding.js';
import { drawGraph } from './graph.js';
import { brief, briefApart } from './numbers.js';

const FILTER_PAUSE = 150;

export class FormulaViews {
  tabs = ['Ranking', 'Inspect', 'Compare', 'Code'];

  /** `page` has the draft, and can `refresh` and `showTab`. */
  constructor(page, { request, item }) {
    this.page = page;
    this.item = /^\d+$/.test(item ?? '') ? Number(item) : undefined;
    this.bar = new FilterBar(request, (hasOtherRequest) => {
      if (hasOtherRequest) this.item = undefined;
      page.showTab();
      page.refreshAfter(FILTER_PAUSE);
    });
  }

  get place() {
    return { request: this.bar.filter.request, item: this.item };
  }

  /** All that a trial depends on. */
  state = () => JSON.stringify([this.page.state(), this.item, this.focus, this.bar.filter]);

  get isStale() {
    return this.triedAt !== this.state();
  }

  async update(hasErrors, signal) {
    this.hasErrors = hasErrors;
    if (hasErrors) {
      this.triedAt = null;
      return;
    }
    const [state, { filter }] = [this.state(), this.bar];
    try {
      this.tried = await post('try', { ...this.page.draft(), item: this.item, focus: this.focus, filter }, signal);
      this.shownFilter = filter;
      this.error = null;
    } catch (error) {
      if (error.mayPass) throw error;
      // Another sample has other requests.
      if (error.status === 404 && filter.request) this.bar.change({ request: undefined });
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
      Compare: () => comparisonView(this.tried, this.page.name, this.inspect, (request) => this.bar.change({ request })),
      Code: () => [hint('The DScript that these formulas become.'), html('pre', { class: 'listing' }, this.tried.code)],
    };
    const cut = this.tried.is_cut &&
      html('p', { id: 'cut', class: 'notice' }, `Only the first ${count(this.tried.count)} items are scored. The sample has more.`);
    return html('div', { class: this.isStale && 'stale' }, cut, views[tab]());
  }

  ranking() {
    const { ranking, outputs, columns, requests, matches } = this.tried;
    const { request, find, rank, only, skip } = this.shownFilter;
    const writers = outputs.map((_, at) => briefApart(ranking.map((it) => it.scores[at])));
    const score = (value, at) => html('strong', { title: value }, writers[at](value));
    const listedRequests = ranking.filter((it) => it.rank === 1).length;
    let listed = requests > 1 && !request
      ? `The best items of ${count(listedRequests)} of ${count(requests)} requests, which have ${count(this.tried.count)} in all`
      : `The best ${count(ranking.length)} of ${count(this.tried.chosen.of)} items`;
    if (find || rank || only || skip) listed = `${count(matches)} ${matches === 1 ? 'item matches' : 'items match'}`;
    const rows = ranking.map((it) => row([it.is_dropped ? badge('dropped') : it.rank, ...it.scores.map(it.is_dropped ? () => '' : score), ...it.cells],
      pressable(() => this.inspect(it.item))));
    return [
      hint(`${listed}. `, matches > 0 && 'Choose one to see how it is scored.'),
      this.bar.pager(this.tried),
      table(['#', ...outputs, ...columns], rows, { id: 'ranking', class: 'numeric' }),
    ];
  }

  inspection() {
    const { chosen, columns, graph, steps, id_column: id } = this.tried;
    const select = (name) => {
      this.selected = name;
      if (graph.is_partial) this.focus = name;
      this.page.showTab('Inspect');
      if (!graph.is_partial) return;
      byId('view').scrollTo(0, 0);
      this.page.refresh();
    };
    const step = steps.find((it) => it.name === this.selected) ?? steps.find((it) => it.is_output);
    const stepRow = (it) => row(
      [html('code', {}, it.name), html('strong', { title: it.value }, brief(it.value, 7)), it.formula === null ? 'input' : html('code', {}, it.formula)],
      { class: it === step && 'selected', ...pressable(() => select(it.name)) });
    return [
      html('h3', { id: 'chosen' }, `${columns[id]} ${chosen.cells[id]}`,
        badge(chosen.is_dropped ? 'dropped' : `rank ${count(chosen.rank)} of ${count(chosen.of)}`),
        steps.some((it) => it.is_overlaid) && html('span', { class: 'key overlaid' }, 'from the overlay')),
      html('div', { class: 'scrolling' }, drawGraph(graph, steps, step.name, select)),
      html('p', { class: 'chosen-step' }, html('code', {}, `${step.name} = ${step.formula ?? 'an input'}`), ' → ', html('strong', {}, brief(step.value, 15))),
      graph.is_partial && hint('The graph is large, so only a part is drawn. Choose any formula to see what it uses and what uses it. ',
        this.focus && button('Back to the outputs', () => select(null), { id: 'to-outputs' })),
      table(['Name', 'Value', 'Formula'], steps.toReversed().map(stepRow), { id: 'steps', class: 'wrapping' }),
    ];
  }
}
