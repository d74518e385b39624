// What the type-checked modules use of api.js.

export const folderKey: string;

export class Failure extends Error {
  constructor(status: number, message: string);
  /** Zero if there was no answer. */
  status: number;
  body: any;
  readonly mayPass: boolean;
}

export function post(path: string, body: object, signal?: AbortSignal): Promise<any>;
export function get(path: string, query?: Record<string, string | number>, signal?: AbortSignal): Promise<any>;
export function postBytes(path: string, query: Record<string, string | number>, bytes: Blob, signal?: AbortSignal): Promise<any>;
