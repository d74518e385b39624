// Publishing a draft, and merging it with what others have published meanwhile.

import { get, post } from './api.js';
import { ChangeDialog } from './confirming.js';
import { button, count, diff, failure, hint, html, show } from './dom.js';

/** @typedef {import('./types.js').Page} Page */

/** @param {Page} page */
export async function mergeInto(page) {
  const { name, source, parent } = page;
  const merged = await post('merge', { name, source, parent });
  if (page.source === source) page.takeMerged(merged);
}

/**
 * @param {Page} page
 * @param {import('./types.js').Draft} draft That of the page or, for a promotion, one of its base.
 * @param {number} parent
 * @param {string} suggested The message.
 */
export function askToPublish(page, draft = structuredClone(page.ownDraft()), parent = page.parent, suggested = '') {
  const isOwn = draft.name === page.name;
  const message = html('input', { id: 'message', required: true, maxlength: 500, placeholder: 'What changes, and why', value: suggested, autofocus: true });
  const label = () => (page.session.requires_approval ? 'Ask for approval' : `Publish version ${parent + 1}`);
  const confirming = new ChangeDialog(suggested || `Publish ${draft.name}`, label(),
    () => ({ path: 'publish', body: { ...draft, parent, message: message.value } }),
    !isOwn && hint(`All users get this, and ${page.name} is withdrawn in the same step.`),
    page.cutAt && hint(`It is tried on the first ${count(page.cutAt)} items of the sample only.`),
    html('label', {}, 'Message', message));
  const preview = () => confirming.preview('publish/preview', { ...draft, parent });

  /** @param {Error} error */
  const showFailure = (error) => show(confirming.outcome, failure(`Not published, as someone else has published since. ${error.message}`));
  const showConflict = async () => {
    const [[theirs], changes] = await Promise.all([get('versions', { name: draft.name }), post('diff', draft)]);
    const replace = () => {
      parent = theirs?.version ?? 0;
      confirming.label = label();
      preview();
    };
    const merge = () => mergeInto(page).then(() => confirming.node.close(), showFailure);
    const news = theirs
      ? `${theirs.author || 'Someone'} published version ${theirs.version} while you were editing: “${theirs.message}”. `
      : 'The workbench no longer has the version that you began from. ';
    show(confirming.findings, diff(changes.diff));
    show(confirming.outcome, html('div', { class: 'notice' },
      html('span', {}, news, 'As it stands, your draft would remove the red lines.'),
      button('Replace theirs', replace, { id: 'replace' }), theirs && button('Merge', merge, { id: 'merge', class: 'primary' })));
  };
  if (isOwn) confirming.onconflict = () => showConflict().catch(showFailure);
  preview();
}
