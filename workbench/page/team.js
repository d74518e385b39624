// The pages about the whole folder: its history, and the changes that wait for approval.

import { link } from './address.js';
import { get, post } from './api.js';
import { ChangeDialog } from './confirming.js';
import { badge, button, byId, empty, failure, hint, html, row, show, table } from './dom.js';
import { signOut } from './signing-in.js';
import { tokensView } from './tokens.js';
import { when, who } from './versions.js';

/**
 * @typedef {import('./types.js').Session} Session
 * @typedef {{proposal: number, name: string, author: string, created: number, message: string, is_overtaken: boolean}} Proposal
 */

/** @returns {Promise<unknown>} */
async function historyView() {
  const more = button('Show older', () => addPage(), { id: 'older' });
  const list = table(['When', 'Who', 'File', 'Why'], [], { id: 'history' });
  /** @type {number | null} */
  let before = null;
  const addPage = async () => {
    more.disabled = true;
    /** @type {{changes: import('./types.js').HistoryEntry[], older: number | null}} */
    const { changes, older } = await get('history', before ? { before } : {}).finally(() => (more.disabled = false));
    list.lastElementChild?.append(...changes.map((it) => row([
      when(it.created), who(it), link({ name: it.name, tab: 'Versions' }, {}, `${it.name}@${it.version}`),
      it.is_damaged ? badge('Damaged in the database', 'bad') : it.message,
    ])));
    before = older;
    more.hidden = older === null;
    return changes.length;
  };
  return await addPage() > 0 ? [list, html('p', {}, more)] : empty('Nothing has been published', 'Each version of each file will be listed here.');
}

/**
 * @param {Proposal} proposal
 * @param {boolean} mayApprove
 */
async function review({ proposal, name, author, message }, mayApprove) {
  const confirming = new ChangeDialog(`${author} proposes a change to ${name}`, 'Approve and publish',
    () => ({ path: 'approve', name, body: { proposal } }), hint(message));
  confirming.submit.hidden = !mayApprove;
  await confirming.preview('approve/preview', { proposal });
}

/**
 * @param {Session} session
 * @param {() => void} redraw
 * @returns {Promise<unknown>}
 */
async function approvalsView(session, redraw) {
  /** @type {Proposal[]} */
  const proposals = await get('proposals');
  if (proposals.length === 0) {
    return empty('Nothing waits for approval', session.requires_approval ? 'A change to this folder is published once a second person approves it.'
      : ['To have a second person approve each change, put ', html('code', {}, 'require_approval = true'), ' in the folder’s dsvm.toml.']);
  }
  const outcome = html('div');
  /** @param {Proposal} it */
  const proposalRow = (it) => {
    const [isOwn, isPerson] = [it.author === session.name, session.role !== 'ci'];
    const decline = () => post('decline', { proposal: it.proposal }).then(redraw, (error) => show(outcome, failure(error.message)));
    return row([when(it.created), it.author, link({ name: it.name, tab: 'Versions' }, {}, it.name), it.message, html('div', { class: 'actions' },
      it.is_overtaken ? badge('A newer version has been published', 'busy')
        : button(isPerson && !isOwn ? 'Review…' : 'View…', () => review(it, isPerson && !isOwn), { class: 'review', 'data-key': it.proposal }),
      (isOwn || isPerson) && button(isOwn ? 'Take back' : 'Decline', decline, { class: 'decline' }))]);
  };
  return [outcome, table(['When', 'Who', 'File', 'Why', ''], proposals.map(proposalRow), { id: 'proposals' })];
}

/** @type {Map<string, (session: Session, redraw: () => void) => Promise<unknown>>} */
export const TEAM_VIEWS = new Map([['History', historyView], ['Approvals', approvalsView], ['Tokens', tokensView]]);

/**
 * @param {Session} session
 * @param {string | null} current
 */
export function showTeamLinks({ name, role, proposals }, current) {
  const views = [...TEAM_VIEWS.keys()].filter((view) => view !== 'Tokens' || role === 'admin');
  show(byId('team'), html('h2', {}, 'Team'),
    views.map((view) => link({ view }, { 'data-view': view, 'aria-current': view === current && 'page' },
      html('span', {}, view), view === 'Approvals' && proposals.length > 0 && badge(String(proposals.length), 'busy'))),
    html('h2', { id: 'signed-in' }, html('span', { title: role }, name), button('Sign out', signOut)));
}
