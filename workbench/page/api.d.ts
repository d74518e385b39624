// What the type-checked modules use of api.js.

export const folderKey: string;

export class Failure extends Error {
  constructor(status: number, message: string);
  /** Zero if there was no answer. */
  status: number;
  body: any;
}

export function post(path: string, body: object, signal?: AbortSignal): Promise<any>;
