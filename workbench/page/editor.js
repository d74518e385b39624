// A text area whose own letters are invisible, over coloured and underlined copies of its text.

import { html, show } from './dom.js';
import { runs } from './highlight.js';

/** Colouring more than this at each key would make typing lag. */
const LONGEST_COLOURED = 100_000;

function painted(source, marks) {
  const parts = document.createDocumentFragment();
  let position = 0;
  for (const { start, end, tone } of marks) {
    if (start < position) continue;
    parts.append(source.slice(position, start), html('span', { class: tone }, source.slice(start, end) || ' '));
    position = end;
  }
  parts.append(`${source.slice(position)}\n`);
  return parts;
}

export class Editor {
  constructor(parent, oninput) {
    this.numbers = html('pre', { class: 'numbers', 'aria-hidden': 'true' });
    this.colours = html('pre', { 'aria-hidden': 'true' });
    this.underlines = html('pre', { class: 'underlines', 'aria-hidden': 'true' });
    this.area = html('textarea', {
      'aria-label': 'Source', spellcheck: 'false', autocapitalize: 'off', wrap: 'off',
      onkeydown: (event) => this.indent(event),
      oninput: () => {
        this.paint();
        oninput(this.area.value);
      },
    });
    show(parent, this.numbers, html('div', { class: 'layers' }, this.underlines, this.colours, this.area));
  }

  open(source, kind, isReadOnly) {
    Object.assign(this.area, { value: source, readOnly: isReadOnly });
    this.kind = kind;
    this.paint();
  }

  /** Replaces the text as if it were typed, so that it can be undone. */
  replace(source) {
    this.area.focus();
    this.area.select();
    document.execCommand('insertText', false, source);
  }

  paint() {
    const source = this.area.value;
    show(this.colours, painted(source, source.length > LONGEST_COLOURED ? [] : runs(source, this.kind)));
    show(this.underlines);
    this.numbers.textContent = source.split('\n').map((_, index) => index + 1).join('\n');
  }

  /** A new line starts as deep as the one before. Tab is left for moving the focus. */
  indent(event) {
    if (event.key !== 'Enter' || event.isComposing || event.ctrlKey || event.metaKey || this.area.readOnly) return;
    const line = this.area.value.slice(0, this.area.selectionStart).split('\n').pop();
    event.preventDefault();
    document.execCommand('insertText', false, `\n${line.match(/^[ \t]*/)[0]}`);
  }

  /** The compiler counts whole characters, and JavaScript counts halves of some. */
  rangeOf({ line, column, length }) {
    const lines = this.area.value.split('\n');
    const lineStart = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    const characters = [...(lines[line - 1] ?? '')];
    const offset = (count) => lineStart + characters.slice(0, count).join('').length;
    return { start: offset(column - 1), end: offset(column - 1 + length) };
  }

  underline(problems) {
    const marks = problems.map((it) => ({ ...this.rangeOf(it.place), tone: it.is_error ? 'error' : 'warning' }));
    show(this.underlines, painted(this.area.value, marks.sort((a, b) => a.start - b.start)));
  }

  goTo(place) {
    const { start, end } = this.rangeOf(place);
    this.area.setSelectionRange(start, end);
    this.area.focus();
    const pane = this.numbers.parentElement;
    pane.scrollTop = (place.line - 4) * parseFloat(getComputedStyle(this.area).lineHeight);
  }
}
