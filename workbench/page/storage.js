// Values in a browser's storage, each under a key within its kind and its folder.

import { folderKey } from './api.js';

/** @template Value */
export class Records {
  /**
   * @param {Storage} storage
   * @param {string} kind
   */
  constructor(storage, kind) {
    this.storage = storage;
    this.prefix = `${kind} ${folderKey} `;
  }

  /**
   * @param {string} key
   * @returns {Value | null}
   */
  get(key) {
    try {
      return JSON.parse(this.storage.getItem(this.prefix + key) ?? 'null');
    } catch {
      return null;
    }
  }

  /** @returns {[string, Value][]} */
  entries() {
    const ours = Object.keys(this.storage).filter((key) => key.startsWith(this.prefix));
    return ours.map((key) => key.slice(this.prefix.length)).flatMap((key) => {
      const value = this.get(key);
      return value === null ? [] : [/** @type {[string, Value]} */ ([key, value])];
    });
  }

  /**
   * Says whether the browser had room for it.
   * @param {string} key
   * @param {Value} value
   * @returns {boolean}
   */
  set(key, value) {
    try {
      this.storage.setItem(this.prefix + key, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  }

  /** @param {string} key */
  delete(key) {
    this.storage.removeItem(this.prefix + key);
  }

  /**
   * Removes the record at `key` if `write` stores its successor, for which it makes room if need be.
   * @param {string} key
   * @param {() => boolean} write
   * @returns {boolean}
   */
  giveWayTo(key, write) {
    const isWritten = write();
    const old = isWritten ? null : this.get(key);
    this.delete(key);
    if (isWritten || write()) return true;
    if (old !== null) this.set(key, old);
    return false;
  }
}

/**
 * `crypto.randomUUID` is missing from pages that are served over plain HTTP.
 * @returns {string}
 */
export function randomId() {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join('-');
}
