// Completions and hovers, from the server's analysis of the draft.

import { acceptCompletion, autocompletion, currentCompletions, hoverTooltip, selectedCompletionIndex, setSelectedCompletion } from './codemirror.js';
import { html, quoting } from './dom.js';

/**
 * @typedef {{code: string[], text: string, values: string[]}} Description
 * @typedef {(question: 'completions' | 'hover' | 'format', offset: number, signal?: AbortSignal) => Promise<any>} Ask
 * @typedef {{text: string, role: string, description: Description}} Offer
 */

/**
 * @param {Description} description
 * @returns {HTMLElement}
 */
function described({ code, text, values }) {
  return html('div', { class: 'description' },
    code.length > 0 && html('pre', {}, code.join('\n')),
    text !== '' && html('p', {}, quoting(text)),
    values.length > 0 && html('p', {}, 'For the first items: ', html('code', {}, values.join(', '))));
}

/**
 * @param {Ask} ask
 * @param {import('@codemirror/autocomplete').CompletionContext} context
 * @returns {Promise<import('@codemirror/autocomplete').CompletionResult | null>}
 */
async function complete(ask, context) {
  if (!context.explicit && !context.matchBefore(/[\p{L}_][\p{L}\p{N}_]*|[\p{L}_)\]]\.|->|::/u)) return null;
  const request = new AbortController();
  context.addEventListener('abort', () => request.abort(), { onDocChange: true });
  /** @type {{range: import('./types.js').Range, items: Offer[]} | null} */
  const found = await ask('completions', context.pos, request.signal).catch(() => null);
  const options = found?.items.map((it) => ({ label: it.text, type: it.role, info: () => described(it.description) }));
  return found && options ? { from: found.range[0], options, filter: false } : null;
}

/**
 * Takes the chosen completion, or else the first.
 * @param {import('@codemirror/view').EditorView} view
 * @returns {boolean}
 */
export function acceptAnyCompletion(view) {
  if (currentCompletions(view.state).length === 0) return false;
  view.dispatch({ effects: setSelectedCompletion(selectedCompletionIndex(view.state) ?? 0) });
  return acceptCompletion(view);
}

/**
 * @param {Ask} ask
 * @returns {import('@codemirror/state').Extension}
 */
export function assistance(ask) {
  const hover = hoverTooltip(async (_, offset) => {
    const found = await ask('hover', offset).catch(() => null);
    return found && { pos: found.range[0], end: found.range[1], create: () => ({ dom: described(found.description) }) };
  });
  // Enter starts a new line unless a completion has been chosen with the arrows. Tab takes the first.
  return [autocompletion({ override: [(context) => complete(ask, context)], icons: false, selectOnOpen: false, interactionDelay: 0 }), hover];
}
