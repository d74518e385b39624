// Publishing a draft, and the list of versions.

import { get, post } from './api.js';
import { badge, button, dialog, diff, empty, failure, hint, html, show } from './dom.js';

const CONFLICT = 409;

export async function askToPublish(page) {
  const draft = page.draft();
  let { parent } = page;
  const message = html('input', { id: 'message', required: true, maxlength: 500, placeholder: 'What changes, and why' });
  const [changes, outcome] = [html('div'), html('div', { id: 'outcome' })];
  const submit = html('button', { id: 'confirm', class: 'primary' }, `Publish version ${parent + 1}`);

  const showChanges = async () => {
    const answer = await post('diff', draft).catch((error) => ({ error }));
    if (answer.error) show(changes, failure(answer.error.message));
    else show(changes, answer.diff ? diff(answer.diff) : hint('The text is the same as in the latest version.'));
  };
  const showConflict = async () => {
    const [theirs] = await get('versions', { name: draft.name });
    const override = () => {
      parent = theirs.version;
      submit.textContent = `Publish over version ${parent}`;
      submit.disabled = false;
    };
    show(outcome, html('div', { class: 'notice' },
      html('span', {}, `Someone published version ${theirs.version} while you were editing: “${theirs.message}”. `,
        'Your draft is kept. Publishing it would remove the red lines above. To keep some, cancel and copy them in.'),
      button('Replace theirs', override)));
    await showChanges();
  };
  const publish = async () => {
    submit.disabled = true;
    show(outcome, hint('Checking, and trying it out…'));
    try {
      const { version } = await post('publish', { ...draft, parent, message: message.value });
      node.close();
      await page.published(`Version ${version} is published.`);
    } catch (error) {
      if (error.status === CONFLICT) return showConflict();
      show(outcome, failure(`Not published: ${error.message}`));
      submit.disabled = false;
    }
  };
  const node = dialog(`Publish ${draft.name}`, publish, changes, html('label', {}, 'Message', message), outcome,
    html('footer', {}, button('Cancel', () => node.close()), submit));
  await showChanges();
}

function versionCard(page, version, latest) {
  const [outcome, { name }] = [html('div'), page];
  const act = (path, extra, done) => async () => {
    try {
      await post(path, { name, parent: latest, ...extra });
      await page.reopen(done);
    } catch (error) {
      if (error.status === CONFLICT) await page.reopen(`Nothing was done: ${error.message}.`);
      else show(outcome, failure(error.message));
    }
  };
  const isLatest = version.version === latest;
  const rollBack = act('rollback', { to: version.version }, `Rolled back to version ${version.version}.`);
  const when = new Date(version.created * 1000).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
  return html('article', { class: 'version' },
    html('header', {},
      badge(`v${version.version}`, isLatest && !version.is_withdrawn ? 'good' : ''),
      html('strong', {}, version.message), html('time', {}, when),
      !isLatest && !version.is_withdrawn && button('Roll back to this', rollBack, { 'data-roll-back': version.version }),
      isLatest && page.setup.base && !version.is_withdrawn && button('Withdraw', act('withdraw', {}, 'It is withdrawn: hosts score by the base.'))),
    outcome,
    version.diff && html('details', { open: isLatest }, html('summary', {}, 'Changes'), diff(version.diff)));
}

export async function versionsView(page) {
  const versions = await get('versions', { name: page.name });
  if (versions.length === 0) return empty('Not published yet', 'Every version stays here, and can be brought back with one click.');
  const latest = versions[0].version;
  const cards = (some) => {
    const oldest = some.at(-1).version;
    const more = button('Show older', async () => {
      more.replaceWith(...cards(await get('versions', { name: page.name, from: oldest - 1 })));
    });
    return [...some.map((version) => versionCard(page, version, latest)), ...(oldest > 1 ? [more] : [])];
  };
  return cards(versions);
}
