// What each host says that it runs.

import { get, oneAtATime } from './api.js';
import { badge, count, empty, failure, hint, html, row, table } from './dom.js';

const SILENT_SECONDS = 15;
const UNKNOWN_AFTER_SECONDS = 4;
const PATIENCE = 5000;
const LONGEST_WAIT = 500;
const MOST_LISTED = 200;

/** The workbench's last answer, which grows old while there is no other. */
let heard = null;
let followed = null;

const ask = oneAtATime(async () => {
  const [signal, asked, follows] = [AbortSignal.timeout(PATIENCE), Date.now(), followed];
  const answers = await Promise.all([get('hosts', { follows }, signal), get('files', {}, signal)]).catch(() => null);
  if (answers) heard = { hosts: answers[0], files: answers[1], asked, follows };
});

const ago = (seconds) => (seconds < 3 ? 'just now' : seconds < 90 ? `${seconds} s ago` : `${Math.round(seconds / 60)} min ago`);

function hostRows(host, name, wanted, age) {
  const running = host.running.find((it) => it.name === name);
  const refused = host.refused.filter((it) => it.name === name || it.name === host.follows);
  let state = badge('Catching up', 'busy');
  if (running?.version === wanted) state = badge('Up to date', 'good');
  if (refused.length > 0) state = badge(`Refused version ${refused[0].version}${refused[0].name === name ? '' : ' of the base'}`, 'bad');
  if (host.needs_upgrade) state = badge('Needs an upgrade', 'bad');
  if (host.seconds_ago > SILENT_SECONDS) state = badge('Silent');
  if (age >= UNKNOWN_AFTER_SECONDS) state = badge('Unknown');
  const version = running ? (running.version ? `Version ${running.version}` : 'Its own') : 'None';
  const reason = (it) => html('tr', {}, html('td', { colspan: 4 }, failure(it.reason)));
  return [row([host.host, version, state, ago(host.seconds_ago + age)]), refused.map(reason)];
}

export async function hostsView({ name, setup }) {
  followed = setup.base ?? name;
  await Promise.race([ask(), new Promise((resolve) => setTimeout(resolve, LONGEST_WAIT))]);
  if (heard?.follows !== followed) return hint('Asking the workbench…');
  const { hosts: following, files } = heard;
  const age = Math.floor((Date.now() - heard.asked) / 1000);
  if (following.length === 0) {
    return empty('No host has reported', 'A host that follows ', html('code', {}, followed), ' appears here, with the version that it runs.');
  }
  const file = files.find((it) => it.name === name);
  const wanted = file?.version && !file.is_withdrawn ? file.version : undefined;
  const isSettled = (host) => !host.needs_upgrade && host.refused.length === 0 && host.running.find((it) => it.name === name)?.version === wanted;
  const order = (host) => (host.seconds_ago > SILENT_SECONDS ? 2 : Number(isSettled(host)));
  const listed = following.toSorted((a, b) => order(a) - order(b)).slice(0, MOST_LISTED);
  const [settled, present] = [[1], [0, 1]].map((orders) => count(following.filter((host) => orders.includes(order(host))).length));
  return html('div', {},
    hint(age < UNKNOWN_AFTER_SECONDS && `${settled} of ${present} reporting hosts are up to date. `,
      following.length > MOST_LISTED && `The first ${MOST_LISTED} are listed, starting with any that are not. `,
      following.some((host) => host.needs_upgrade) && 'A host that needs an upgrade would read new versions differently, so it keeps what it has.'),
    table(['Host', 'Runs', 'State', 'Last heard'], listed.map((host) => hostRows(host, name, wanted, age)), { id: 'hosts' }));
}
