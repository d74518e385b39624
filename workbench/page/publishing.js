// Publishing a draft, and the list of versions.

import { get, post } from './api.js';
import { ChangeDialog } from './confirming.js';
import { badge, button, count, diff, empty, failure, hint, html, show } from './dom.js';

export async function askToPublish(page) {
  const draft = structuredClone(page.draft());
  let { parent } = page;
  const message = html('input', { id: 'message', required: true, maxlength: 500, placeholder: 'What changes, and why' });
  const changes = html('div');
  const request = () => ({ path: 'publish', body: { ...draft, parent, message: message.value } });
  const confirming = new ChangeDialog(`Publish ${draft.name}`, `Publish version ${parent + 1}`, request, changes,
    page.cutAt && hint(`It is tried on the first ${count(page.cutAt)} items of the sample only.`),
    html('label', {}, 'Message', message));

  const showChanges = async () => {
    const answer = await post('diff', draft).catch((error) => ({ error }));
    if (answer.error) show(changes, failure(answer.error.message));
    else show(changes, answer.diff ? diff(answer.diff) : hint('The text is the same as in the latest version.'));
  };
  const showConflict = async () => {
    const [theirs] = await get('versions', { name: draft.name });
    const override = () => {
      parent = theirs?.version ?? 0;
      confirming.label = `Publish over version ${parent}`;
      confirming.offer({ consequences: [] });
    };
    const news = theirs
      ? `Someone published version ${theirs.version} while you were editing: “${theirs.message}”. `
      : 'The workbench no longer has the version that you began from. ';
    await showChanges();
    show(confirming.outcome, html('div', { class: 'notice' },
      html('span', {}, news, 'Your draft is kept. Publishing it would remove the red lines above. To keep some, cancel and copy them in.'),
      button('Replace theirs', override)));
  };
  confirming.onconflict = () => showConflict().catch((error) => {
    show(confirming.outcome, failure(`Not published, as someone else has published since. ${error.message}`));
    confirming.submit.disabled = false;
  });
  await showChanges();
}

async function askToRollBack(name, to, parent) {
  const [body, changes] = [{ name, to, parent }, html('div', {}, hint('Trying it out…'))];
  const confirming = new ChangeDialog(`Roll ${name} back to version ${to}?`, 'Roll back', () => ({ path: 'rollback', body }), changes);
  confirming.submit.disabled = true;
  try {
    const preview = await post('rollback/preview', body);
    show(changes, preview.diff ? diff(preview.diff) : hint('The text is the same as in the latest version.'));
    confirming.offer(preview);
  } catch (error) {
    show(changes, failure(error.message));
    confirming.submit.disabled = !error.mayPass;
  }
}

function askToWithdraw(name, parent) {
  new ChangeDialog(`Withdraw ${name}?`, 'Withdraw', () => ({ path: 'withdraw', body: { name, parent } }),
    hint('Hosts will score its requests by the base. A rollback brings it back.'));
}

function versionCard({ name, setup }, version, latest) {
  const isLatest = version.version === latest;
  const isUsable = !version.is_withdrawn && !version.is_damaged;
  const when = new Date(version.created * 1000).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
  return html('article', { class: 'version' },
    html('header', {},
      badge(`v${version.version}`, isLatest && isUsable ? 'good' : ''),
      html('strong', {}, version.is_damaged ? badge('Damaged in the database', 'bad') : version.message), html('time', {}, when),
      !isLatest && isUsable && button('Roll back to this', () => askToRollBack(name, version.version, latest), { 'data-roll-back': version.version }),
      isLatest && setup.base && !version.is_withdrawn && button('Withdraw', () => askToWithdraw(name, latest), { id: 'withdraw' })),
    version.diff && html('details', { open: isLatest }, html('summary', {}, 'Changes'), diff(version.diff)));
}

export async function versionsView(page) {
  const versions = await get('versions', { name: page.name });
  if (versions.length === 0) return empty('Not published yet', 'Every version stays here, and can be brought back.');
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
