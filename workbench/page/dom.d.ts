// What the type-checked modules use of dom.js.

type Attributes = Record<string, unknown>;

export function show(node: Element, ...children: unknown[]): void;
export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag, attributes?: Attributes, ...children: unknown[]): HTMLElementTagNameMap[Tag];
export function button(label: string, onclick: () => void, attributes?: Attributes): HTMLButtonElement;
export function hint(...children: unknown[]): HTMLElement;
export function quoting(text: string): (string | HTMLElement)[];
export function failure(text: string): HTMLElement;
export function diff(text: string): HTMLElement;
export function dialog(title: string, onsubmit: () => void, ...children: unknown[]): HTMLDialogElement;
export function svg(tag: string, attributes?: Attributes, ...children: unknown[]): SVGElement;
export function byId(id: string): HTMLElement;
export function badge(text: string, tone?: string): HTMLElement;
export function empty(title: string, ...children: unknown[]): HTMLElement;
export function table(headings: unknown[], rows: unknown[], attributes?: Attributes): HTMLElement;
export function row(cells: unknown[], attributes?: Attributes): HTMLElement;
export function pressable(action: () => void): Attributes;
export function count(number: number): string;
