// What a draft is tried with: its base, its host's bindings, the sample items and the request.

import { button, byId, html, show } from './dom.js';
import { bases } from './sidebar.js';

export function showSetup(page, files, onchange) {
  const { setup } = page;
  const choice = (label, key, names, none, isFixed = false) => {
    const all = [...new Set([...names, setup[key]].filter(Boolean))];
    const choose = (event) => {
      setup[key] = event.target.value || null;
      onchange();
    };
    return all.length > 0 && html('label', {}, label, html('select', { id: `choose-${key}`, onchange: choose, disabled: isFixed },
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
    html('div', { id: 'ranking-choices' }),
    html('div', { id: 'reading' }),
    html('div', { id: 'request' }),
    isFormulas && button('Reset', page.resetSetup, { id: 'reset', title: 'Take the request and the sample that the folder offers' }));
}

/** Offers the columns that could cut the items into requests, and the outputs that could rank. */
export function showRankingChoices(setup, { columns, request_id: requestId, outputs_to_choose_from: outputs }, onchange) {
  const node = byId('ranking-choices');
  const offered = JSON.stringify([columns, requestId, outputs]);
  if (node.dataset.offered === offered) return;
  node.dataset.offered = offered;
  const choice = (label, key, names, none, chosen) => {
    const choose = (event) => {
      setup[key] = event.target.value;
      onchange();
    };
    return html('label', {}, label, html('select', { id: `choose-${key}`, onchange: choose },
      html('option', { value: '' }, none),
      names.map((name) => html('option', { value: name, selected: name === chosen }, name))));
  };
  show(node,
    choice('Request id', 'request_id', [...new Set([...columns, requestId].filter(Boolean))], 'none', requestId),
    requestId && choice('Label', 'label', columns, 'none', setup.label ?? columns.find((it) => it.toLowerCase() === 'label')),
    outputs.length > 0 && choice('Rank by', 'output', outputs, 'choose', setup.output));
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

/** Offers the options of `dsvm score` that are in use, or that one of the `problems` asks for. */
export function showReading(setup, problems, onchange) {
  const node = byId('reading');
  const set = (key, read) => (event) => {
    setup[key] = read(event.target.value);
    onchange();
  };
  const words = (text) => text.split(',').map((word) => word.trim()).filter(Boolean);
  const choice = (key, values) => () => html('select', { onchange: set(key, (value) => value || null) },
    ['', ...values].map((value) => html('option', { value, selected: value === setup[key] }, value || 'as found')));
  const fields = {
    decimal: choice('decimal', ['point', 'comma']),
    quotes: choice('quotes', ['standard', 'backslash', 'none']),
    totals: choice('totals', ['skip', 'keep']),
    missing: () => html('input', { value: (setup.missing ?? []).join(', '), oninput: set('missing', words), placeholder: 'NA, -' }),
  };
  for (const [key, field] of Object.entries(fields)) {
    const isWanted = setup[key]?.length > 0 || problems.some((problem) => problem.message.includes(`--${key}`));
    if (isWanted && !node.querySelector(`.${key}`)) node.append(html('label', { class: key }, html('code', {}, `--${key}`), field()));
  }
}
