// The editor. It has no grammar of its own: colours and problems come from the server, and move with the text until new ones do.

import { acceptAnyCompletion, assistance } from './assistance.js';
import * as cm from './codemirror.js';
import { button, html, show } from './dom.js';

/**
 * @typedef {import('./types.js').Range} Range
 * @typedef {import('@codemirror/view').DecorationSet} DecorationSet
 * @typedef {{is_error: boolean, message: string, help: string | null, range?: Range | null, fix?: [Range, string] | null}} Problem
 */

/** @type {import('@codemirror/state').StateEffectType<DecorationSet>} */
const setColours = cm.StateEffect.define();

/** @type {import('@codemirror/state').StateField<DecorationSet>} */
const colours = cm.StateField.define({
  create: () => cm.Decoration.none,
  update: (old, change) => change.effects.find((it) => it.is(setColours))?.value ?? old.map(change.changes),
  provide: (field) => cm.EditorView.decorations.from(field),
});

const nonce = cm.EditorView.cspNonce.of(document.querySelector('meta[name=style-nonce]')?.getAttribute('content') ?? '');

const indentation = cm.indentService.of((context, offset) => {
  const before = context.lineAt(offset, -1);
  return context.lineIndent(before.from, -1) + (/[{([]\s*$/.test(before.text) ? context.unit : 0);
});

/**
 * The one change that turns `old` into `text`, so that a caret before or after it stays in place.
 * @param {string} old
 * @param {string} text
 * @returns {{from: number, to: number, insert: string}}
 */
function changeBetween(old, text) {
  const shorter = Math.min(old.length, text.length);
  let [start, end] = [0, 0];
  while (start < shorter && old[start] === text[start]) start += 1;
  while (start + end < shorter && old.at(-1 - end) === text.at(-1 - end)) end += 1;
  return { from: start, to: old.length - end, insert: text.slice(start, text.length - end) };
}

export class Editor {
  /** @type {Map<string, import('@codemirror/state').EditorState>} Each name keeps its caret and what can be undone. */
  #states = new Map();
  #name = '';
  #status = html('span', { role: 'status' });

  /**
   * @param {HTMLElement} parent
   * @param {HTMLElement} tools
   * @param {(source: string) => void} oninput
   * @param {import('./assistance.js').Ask} ask
   */
  constructor(parent, tools, oninput, ask) {
    this.oninput = oninput;
    this.ask = ask;
    this.view = new cm.EditorView({ parent, extensions: nonce });
    show(tools,
      button('Format', () => this.format(), { id: 'format', title: 'Shift+Alt+F' }),
      button('Search', () => cm.openSearchPanel(this.view), { id: 'search', title: 'Ctrl+F' }),
      this.#status, html('span', { class: 'gap' }), html('span', {}, 'Esc, then Tab, leaves the editor'));
  }

  get text() {
    return this.view.state.sliceDoc();
  }

  /**
   * @param {string} kind
   * @param {boolean} isReadOnly
   * @returns {import('@codemirror/state').Extension}
   */
  #extensions(kind, isReadOnly) {
    const own = [
      { key: 'Tab', run: acceptAnyCompletion },
      { key: 'Shift-Alt-f', run: () => Boolean(this.format()) },
      // The page runs the script.
      { key: 'Mod-Enter', run: () => true },
    ];
    return [
      cm.lineNumbers(), cm.highlightSpecialChars(), cm.drawSelection(), cm.search({ top: true }), cm.highlightSelectionMatches(), colours,
      // So its offsets are those of the text that the server gets, whatever line ends that has.
      cm.EditorState.lineSeparator.of('\n'),
      cm.EditorView.clipboardInputFilter.of((text) => text.replace(/\r\n?/g, '\n')),
      nonce,
      cm.EditorView.contentAttributes.of({ 'aria-label': 'Source' }),
      isReadOnly ? cm.EditorState.readOnly.of(true) : [
        cm.history(), cm.highlightActiveLine(), cm.bracketMatching(), cm.lintGutter(), cm.indentUnit.of('    '), indentation,
        cm.EditorState.languageData.of(() => [{ commentTokens: { line: kind === 'formulas' ? '#' : '//' } }]),
        cm.keymap.of([...own, cm.indentWithTab, ...cm.historyKeymap, ...cm.lintKeymap]),
        cm.EditorView.updateListener.of((update) => update.docChanged && this.#edited()),
        assistance(this.ask),
      ],
      cm.keymap.of([...cm.defaultKeymap, ...cm.searchKeymap]),
    ];
  }

  #edited() {
    show(this.#status);
    this.oninput(this.text);
  }

  /**
   * @param {string} name
   * @param {string} source
   * @param {string} kind
   * @param {boolean} isReadOnly
   */
  open(name, source, kind, isReadOnly) {
    this.#states.set(this.#name, this.view.state);
    this.#name = name;
    const known = isReadOnly ? undefined : this.#states.get(name);
    const state = known?.update({ changes: changeBetween(known.sliceDoc(), source), userEvent: 'replace' }).state;
    this.view.setState(state ?? cm.EditorState.create({ doc: source, extensions: this.#extensions(kind, isReadOnly) }));
    this.view.dispatch({ scrollIntoView: true });
    show(this.#status);
  }

  /**
   * As if it were typed, so that it can be undone.
   * @param {string} source
   */
  replace(source) {
    this.view.dispatch({ changes: changeBetween(this.text, source), scrollIntoView: true, userEvent: 'replace' });
  }

  async format() {
    const [name, before] = [this.#name, this.text];
    const answer = await this.ask('format', 0).catch((/** @type {import('./api.js').Failure} */ error) => error);
    if (name !== this.#name || before !== this.text) return;
    if (answer instanceof Error) show(this.#status, 'Not formatted: ', answer.message.split('\n')[0]);
    else if (answer.source === before) show(this.#status, 'It is formatted already.');
    else this.replace(answer.source);
  }

  /** @param {{problems: Problem[], colours?: [Range, string][]}} checked It must be about the present text. */
  mark({ problems, colours: pieces }) {
    const diagnostics = problems.flatMap(({ is_error: isError, message, help, range, fix }) => (range ? [{
      from: range[0],
      to: range[1],
      severity: /** @type {'error' | 'warning'} */ (isError ? 'error' : 'warning'),
      message: help ? `${message}\n${help}` : message,
      actions: fix ? [this.#fixing(range, fix)] : [],
    }] : []));
    const marks = pieces?.filter(([[from, to]]) => from < to)
      .map(([[from, to], colour]) => cm.Decoration.mark({ class: `colour-${colour}` }).range(from, to));
    this.view.dispatch(cm.setDiagnostics(this.view.state, diagnostics), { effects: marks ? setColours.of(cm.Decoration.set(marks)) : [] });
  }

  /**
   * @param {Range} problem
   * @param {[Range, string]} fix
   * @returns {import('@codemirror/lint').Action}
   */
  #fixing([start], [[from, to], insert]) {
    // The problem may have moved since.
    return { name: 'Fix', apply: (view, now) => view.dispatch({ changes: { from: from + now - start, to: to + now - start, insert } }) };
  }

  /** @param {Range} range */
  goTo(range) {
    const [anchor, head] = range.map((offset) => Math.min(offset, this.view.state.doc.length));
    this.view.dispatch({ selection: { anchor, head }, effects: cm.EditorView.scrollIntoView(anchor, { y: 'center' }) });
    this.view.focus();
  }
}
