// Building the page. Whatever is not a node goes in as text, so nothing of a user's becomes markup.

import { keepingFocus } from './patch.js';

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? '' : value);
  }
  show(node, children);
  return node;
}

export function show(node, ...children) {
  keepingFocus(node, () => node.replaceChildren(...children.flat(Infinity).filter((child) => child !== false && child != null)));
}

export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export const byId = (id) => document.getElementById(id);

export function button(label, onclick, attributes = {}) {
  return html('button', { type: 'button', onclick, ...attributes }, label);
}

export const badge = (text, tone = '') => html('span', { class: `badge ${tone}` }, text);

export const hint = (...children) => html('p', { class: 'hint' }, children);

export function empty(title, ...children) {
  return html('div', { class: 'empty' }, html('strong', {}, title), hint(children));
}

/** A compiler's message, with what it quotes set as code. */
export const quoting = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? html('code', {}, part) : part));

export const failure = (text) => html('pre', { class: 'failure' }, text);

export function table(headings, rows, attributes = {}) {
  const head = html('tr', {}, headings.map((heading) => html('th', {}, heading)));
  return html('table', attributes, html('thead', {}, head), html('tbody', {}, rows));
}

export function row(cells, attributes = {}) {
  return html('tr', attributes, cells.map((cell) => html('td', {}, cell)));
}

/** Attributes that let anything be pressed, with the mouse or the keyboard. */
export function pressable(action) {
  const onkeydown = (event) => {
    if (!['Enter', ' '].includes(event.key) || event.target !== event.currentTarget) return;
    event.preventDefault();
    action();
  };
  return { tabindex: 0, onclick: action, onkeydown };
}

export const count = (number) => number.toLocaleString('en');

export function diff(text) {
  const tones = { '+': 'added', '-': 'removed', '@': 'hunk' };
  const lines = text.replace(/\n$/, '').split('\n');
  return html('pre', { class: 'diff' }, lines.map((line) => html('div', { class: tones[line[0]] }, line || ' ')));
}

/** Opens a dialog whose form calls `onsubmit`, and returns it. */
export function dialog(title, onsubmit, ...children) {
  const submit = (event) => {
    event.preventDefault();
    onsubmit();
  };
  const node = html('dialog', { onclose: () => node.remove() },
    html('form', { onsubmit: submit }, html('h2', {}, title), children));
  document.body.append(node);
  node.showModal();
  return node;
}
