// What a draft is tried with: its base, its host's bindings, the sample items and the request.

import { byId, html, show } from './dom.js';
import { bases } from './sidebar.js';

export function showSetup(page, files, onchange) {
  const { setup } = page;
  const choice = (label, key, names, none, isFixed = false) => {
    const all = [...new Set([...names, setup[key]].filter(Boolean))];
    const choose = (event) => {
      setup[key] = event.target.value || null;
      onchange();
    };
    return all.length > 0 && html('label', {}, label, html('select', { onchange: choose, disabled: isFixed },
      html('option', { value: '' }, none),
      all.map((name) => html('option', { value: name, selected: name === setup[key] }, name))));
  };
  const named = (kind) => files.filter((file) => file.kind === kind).map((file) => file.name);
  const isFormulas = page.kind === 'formulas';
  const mayBeOverlay = isFormulas && (page.opened.version === 0 || setup.base);
  show(byId('setup'),
    mayBeOverlay && choice('Overlay on', 'base', bases(files).filter((it) => it !== page.name), 'nothing', page.opened.version > 0),
    isFormulas && choice('Items', 'items', named('items'), 'none'),
    choice('Host', 'host', named('declarations'), 'none'),
    html('div', { id: 'request' }));
}

/** Leaves the fields alone if they are the right ones, as one of them may have the focus. */
export function showRequest(setup, names, onchange) {
  const node = byId('request');
  if (node.dataset.names === JSON.stringify(names)) return;
  node.dataset.names = JSON.stringify(names);
  show(node, names.map((name) => {
    const oninput = (event) => {
      setup.inputs = { ...setup.inputs, [name]: event.target.value };
      onchange();
    };
    const value = Object.hasOwn(setup.inputs, name) ? setup.inputs[name] : '';
    return html('label', { title: 'A request input: the same for all items' },
      html('code', {}, name), html('input', { value, oninput, required: true, placeholder: 'value' }));
  }));
}
