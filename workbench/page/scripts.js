// The views of a script, which all show its last run.

import { post } from './api.js';
import { badge, button, count, empty, failure, hint, html, row, table } from './dom.js';

export class ScriptViews {
  tabs = ['Output', 'Bytecode', 'Machine code', 'Timings'];
  limits = { seconds: 2, mebibytes: 64 };

  /** `page` has the draft, and can `showTab`. */
  constructor(page) {
    this.page = page;
  }

  get isStale() {
    return this.isRunning || this.ranAt !== this.page.state();
  }

  async update() {}

  run = async () => {
    if (this.isRunning) return;
    this.isRunning = true;
    this.page.showTab();
    const state = this.page.state();
    this.request = new AbortController();
    try {
      this.ran = await post('run', { ...this.page.draft(), ...this.limits }, this.request.signal);
      this.error = null;
    } catch (error) {
      this.error = this.request.signal.aborted ? 'You stopped it.' : error.message;
    }
    this.ranAt = state;
    this.isRunning = false;
    this.page.showTab();
  };

  view(tab) {
    const limit = (label, key, max, step) => html('label', {}, html('input', {
      type: 'number', min: step, max, step, value: this.limits[key],
      oninput: (event) => (this.limits[key] = event.target.valueAsNumber),
    }), label);
    const bar = html('div', { class: 'run' },
      this.isRunning
        ? button('Stop', (event) => event.detail > 1 || this.request.abort(), { id: 'run', class: 'stop' })
        : button('Run', this.run, { id: 'run', class: 'primary', title: 'Ctrl+Enter' }),
      'within', limit('seconds', 'seconds', 30, 0.1), 'and', limit('MiB', 'mebibytes', 512, 1));
    if (this.error) return [bar, html('div', { class: this.isStale && 'stale' }, failure(this.error))];
    if (!this.ran && this.isRunning) return [bar, hint('Running…')];
    if (!this.ran) return [bar, empty('Not run yet', 'Run it to see its output, its code and where the time goes.')];
    return [bar, html('div', { class: this.isStale && 'stale' }, this.result(tab))];
  }

  result(tab) {
    const { output, error, result } = this.ran;
    if (tab === 'Timings') return this.timings();
    if (tab !== 'Output') return html('pre', { class: 'listing' }, tab === 'Bytecode' ? this.ran.bytecode : this.ran.machine_code);
    return [
      error ? failure(error) : html('p', {}, badge(result === null ? 'The tests pass' : `main returned ${result}`, result ? '' : 'good')),
      output ? html('pre', { id: 'output', class: 'listing' }, output) : hint('It printed nothing.'),
    ];
  }

  timings() {
    const { milliseconds, functions } = this.ran;
    const longest = Math.max(...milliseconds.map(([, time]) => time));
    const phase = ([name, time]) => row([name.replace('jit_', 'JIT: '), `${time.toFixed(3)} ms`, html('progress', { value: time, max: longest })]);
    const counts = (it) => row([html('code', {}, it.name), it.tier === 'jit' ? badge('machine code', 'good') : badge(it.tier),
      ...[it.interpreted_calls, it.interpreted_turns, it.loop_entries].map(count)]);
    return [
      table(['Phase', 'Time', ''], milliseconds.map(phase)),
      html('h3', {}, 'Functions'),
      table(['Name', 'Ended in', 'Interpreted calls', 'Interpreted iterations', 'Loops moved to machine code'], functions.map(counts)),
    ];
  }
}
