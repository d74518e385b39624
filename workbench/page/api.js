// Requests to the workbench. The token comes in the address's fragment, which no server sees.

import { askForToken } from './signing-in.js';

const given = new URLSearchParams(location.hash.slice(1)).get('token');
if (given) {
  localStorage.setItem('token', given);
  history.replaceState(null, '', location.pathname + location.search);
}
addEventListener('hashchange', () => location.hash.includes('token=') && location.reload());

const token = localStorage.getItem('token') ?? '';

/** Tells apart the folders that have been served at this address. */
export const folderKey = token.slice(0, 8);

export class Failure extends Error {
  constructor(status, message, body = {}) {
    super(message);
    this.status = status;
    this.body = body;
  }

  /** Whether the workbench is busy or out of reach, so that the same request may succeed later. */
  get mayPass() {
    return [0, 429, 502, 503, 504].includes(this.status);
  }
}

async function request(path, options) {
  const headers = { authorization: `Bearer ${encodeURIComponent(token)}`, 'content-type': 'application/json' };
  const unanswered = () => {
    throw new Failure(0, 'The workbench does not answer. Your draft is kept in this browser.');
  };
  const response = await fetch(`api/${path}`, { headers, ...options }).catch(unanswered);
  const body = await response.json().catch(response.ok ? unanswered : () => ({ error: `${response.status} ${response.statusText}` }));
  if (response.ok) return body;
  if (response.status === 401 || (response.status === 403 && path.startsWith('session'))) askForToken(token && body.error);
  throw new Failure(response.status, body.error, body);
}

export const get = (path, query = {}, signal) => request(`${path}?${new URLSearchParams(query)}`, { signal });

export const post = (path, body, signal) => request(path, { method: 'POST', body: JSON.stringify(body), signal });

export const postBytes = (path, query, body, signal) => request(`${path}?${new URLSearchParams(query)}`, { method: 'POST', body, signal });

/** Wraps `work` so that it never runs twice at once, and runs once more if it was asked meanwhile. */
export function oneAtATime(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work();
      }
    } finally {
      isRunning = false;
    }
  };
}
