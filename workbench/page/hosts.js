// What each host says that it runs.

import { get, oneAtATime } from './api.js';
import { badge, empty, failure, hint, html, row, table } from './dom.js';

const SILENT_SECONDS = 15;
const UNKNOWN_AFTER_SECONDS = 4;
const PATIENCE = 5000;
const LONGEST_WAIT = 500;

/** The workbench's last answer, which grows old while there is no other. */
let heard = null;

const ask = oneAtATime(async () => {
  const [signal, asked] = [AbortSignal.timeout(PATIENCE), Date.now()];
  const answers = await Promise.all([get('hosts', {}, signal), get('files', {}, signal)]).catch(() => null);
  if (answers) heard = { hosts: answers[0], files: answers[1], asked };
});

const ago = (seconds) => (seconds < 3 ? 'just now' : seconds < 90 ? `${seconds} s ago` : `${Math.round(seconds / 60)} min ago`);

function hostRows(host, name, wanted, age) {
  const running = host.running.find((it) => it.name === name);
  const refused = host.refused.filter((it) => it.name === name || it.name === host.follows);
  let state = badge('Catching up', 'busy');
  if (running?.version === wanted) state = badge('Up to date', 'good');
  if (refused.length > 0) state = badge(`Refused version ${refused[0].version}${refused[0].name === name ? '' : ' of the base'}`, 'bad');
  if (host.seconds_ago > SILENT_SECONDS) state = badge('Silent');
  if (age >= UNKNOWN_AFTER_SECONDS) state = badge('Unknown');
  const version = running ? (running.version ? `Version ${running.version}` : 'Its own') : 'None';
  const reason = (it) => html('tr', {}, html('td', { colspan: 4 }, failure(it.reason)));
  return [row([host.host, version, state, ago(host.seconds_ago + age)]), refused.map(reason)];
}

export async function hostsView({ name, setup }) {
  await Promise.race([ask(), new Promise((resolve) => setTimeout(resolve, LONGEST_WAIT))]);
  if (!heard) return hint('Asking the workbench…');
  const { hosts, files } = heard;
  const age = Math.floor((Date.now() - heard.asked) / 1000);
  const followed = setup.base ?? name;
  const following = hosts.filter((host) => host.follows === followed);
  if (following.length === 0) {
    return empty('No host has reported', 'A host that follows ', html('code', {}, followed), ' appears here, with the version that it runs.');
  }
  const file = files.find((it) => it.name === name);
  const wanted = file?.version && !file.is_withdrawn ? file.version : undefined;
  return table(['Host', 'Runs', 'State', 'Last heard'], following.map((host) => hostRows(host, name, wanted, age)), { id: 'hosts' });
}
