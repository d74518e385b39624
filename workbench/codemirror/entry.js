// What the page uses of CodeMirror. `npm run bundle` builds page/codemirror.js from this.

export {
  acceptCompletion, autocompletion, currentCompletions, selectedCompletionIndex, setSelectedCompletion,
} from '@codemirror/autocomplete';
export { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
export { bracketMatching, indentService, indentUnit } from '@codemirror/language';
export { lintGutter, lintKeymap, setDiagnostics } from '@codemirror/lint';
export { highlightSelectionMatches, openSearchPanel, search, searchKeymap } from '@codemirror/search';
export { EditorState, StateEffect, StateField } from '@codemirror/state';
export {
  Decoration, EditorView, drawSelection, highlightActiveLine, highlightSpecialChars, hoverTooltip, keymap, lineNumbers,
} from '@codemirror/view';
