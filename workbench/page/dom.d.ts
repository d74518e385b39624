// What the type-checked modules use of dom.js.

type Attributes = Record<string, unknown>;

export function show(node: Element, ...children: unknown[]): void;
export function html(tag: string, attributes?: Attributes, ...children: unknown[]): HTMLElement;
export function button(label: string, onclick: () => void, attributes?: Attributes): HTMLButtonElement;
export function hint(...children: unknown[]): HTMLElement;
export function quoting(text: string): (string | HTMLElement)[];
export function failure(text: string): HTMLElement;
export function diff(text: string): HTMLElement;
export function dialog(title: string, onsubmit: () => void, ...children: unknown[]): HTMLDialogElement;
