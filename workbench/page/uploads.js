// Sending a sample or a model to the workbench.

import { post, postBytes } from './api.js';
import { askFirst } from './confirming.js';
import { button, dialog, failure, hint, html, show } from './dom.js';
import { randomId } from './storage.js';

/** What a proxy lets through by default. */
const PART_BYTES = 1 << 20;

/**
 * @param {File} file
 * @param {string} name
 * @param {HTMLProgressElement} progress
 * @param {AbortSignal} signal
 */
async function send(file, name, progress, signal) {
  const id = randomId();
  let offset = 0;
  do {
    await postBytes('upload', { name, id, offset, size: file.size }, file.slice(offset, offset + PART_BYTES), signal);
    offset += PART_BYTES;
    progress.value = offset / Math.max(1, file.size);
  } while (offset < file.size);
}

/**
 * @param {import('./types.js').FileEntry[]} files
 * @param {(name: string) => void} onupload
 */
export function askToUpload(files, onupload) {
  const [request, outcome] = [new AbortController(), html('div', { id: 'outcome' })];
  const submit = html('button', { id: 'confirm', class: 'primary' }, 'Upload');
  const oninput = () => show(submit, files.some((it) => it.is_uploaded && it.name === name.value.trim()) ? 'Replace the upload' : 'Upload');
  const name = html('input', { id: 'upload-name', required: true, oninput });
  const onchange = () => {
    name.value = chooser.files?.[0]?.name ?? '';
    oninput();
  };
  const chooser = html('input', { id: 'upload-file', type: 'file', required: true, onchange });
  const start = async () => {
    const [file, wanted, progress] = [chooser.files?.[0], name.value.trim(), html('progress', { value: 0 })];
    if (!file || submit.disabled) return;
    submit.disabled = true;
    show(outcome, progress);
    try {
      await send(file, wanted, progress, request.signal);
      node.close();
      onupload(wanted);
    } catch (error) {
      show(outcome, failure(`Not uploaded: ${/** @type {Error} */ (error).message}`));
      submit.disabled = false;
    }
  };
  const node = dialog('Upload a sample or a model', start,
    hint('Items as CSV, TSV or JSON Lines, or a model of XGBoost or LightGBM. Everyone who uses this workbench can then use it.'),
    html('label', {}, 'File', chooser), html('label', {}, 'Name', name), outcome,
    html('footer', {}, button('Cancel', () => node.close()), submit));
  node.addEventListener('close', () => request.abort());
}

/**
 * @param {string} name
 * @param {() => void} onremove
 */
export function askToRemove(name, onremove) {
  const text = 'Published versions keep their models, but formulas will need another sample.';
  askFirst({ title: `Remove ${name}?`, text, label: 'Remove' }, () => post('upload/remove', { name }), onremove);
}
