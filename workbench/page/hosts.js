// What each host says that it runs.

import { get } from './api.js';
import { badge, empty, failure, html, row, table } from './dom.js';

const SILENT_SECONDS = 15;

const ago = (seconds) => (seconds < 3 ? 'just now' : seconds < 90 ? `${seconds} s ago` : `${Math.round(seconds / 60)} min ago`);

function hostRows(host, name, wanted) {
  const running = host.running.find((it) => it.name === name);
  const refused = host.refused.filter((it) => it.name === name || it.name === host.follows);
  let state = badge('Catching up', 'busy');
  if (running?.version === wanted) state = badge('Up to date', 'good');
  if (refused.length > 0) state = badge(`Refused version ${refused[0].version}`, 'bad');
  if (host.seconds_ago > SILENT_SECONDS) state = badge('Silent');
  const version = running ? (running.version ? `Version ${running.version}` : 'Its own') : 'None';
  const reason = (it) => html('tr', {}, html('td', { colspan: 4 }, failure(it.reason)));
  return [row([host.host, version, state, ago(host.seconds_ago)]), refused.map(reason)];
}

export async function hostsView({ name, setup }) {
  const [hosts, files] = await Promise.all([get('hosts'), get('files')]);
  const followed = setup.base ?? name;
  const following = hosts.filter((host) => host.follows === followed);
  if (following.length === 0) {
    return empty('No host has reported', 'A host that follows ', html('code', {}, followed), ' appears here, with the version that it runs.');
  }
  const file = files.find((it) => it.name === name);
  const wanted = file?.version && !file.is_withdrawn ? file.version : undefined;
  return table(['Host', 'Runs', 'State', 'Last heard'], following.map((host) => hostRows(host, name, wanted)), { id: 'hosts' });
}
