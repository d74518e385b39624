// The page for one name: its draft, its problems, and the views beside it.

import { get, oneAtATime, post } from './api.js';
import { badge, button, byId, dialog, empty, failure, hint, html, pressable, quoting, show } from './dom.js';
import * as drafts from './drafts.js';
import { Editor } from './editor.js';
import { FormulaViews } from './formulas.js';
import { hostsView } from './hosts.js';
import { askToPublish, versionsView } from './publishing.js';
import { ScriptViews } from './scripts.js';
import { showReading, showRequest, showSetup } from './setup.js';
import { kindOfNew, showSidebar, withDrafts } from './sidebar.js';

const TYPING_PAUSE = 200;
const HOSTS_INTERVAL = 1000;
const VIEWS = { formulas: FormulaViews, script: ScriptViews };
const SHARED_VIEWS = { Versions: versionsView, Hosts: hostsView };

let files = [];
let current = null;
const editor = new Editor(byId('editor'), (source) => current.edit(source));

class Page {
  /** `opened` is what the server has for `name`. */
  constructor(name, opened, news) {
    const draft = drafts.load(name);
    const text = draft?.isEdited ? draft : { source: opened.source, parent: opened.version };
    Object.assign(this, { name, opened, news, kind: opened.kind, source: text.source, parent: text.parent });
    this.setup = structuredClone(draft?.setup ?? opened.setup);
    if (opened.version > 0) this.setup.base = opened.setup.base;
    this.views = VIEWS[this.kind] && new VIEWS[this.kind](this);
    this.tabs = this.views ? [...this.views.tabs, ...Object.keys(SHARED_VIEWS)] : [];
    this.tab = this.tabs.includes(current?.tab) ? current.tab : this.tabs[0];
  }

  draft = () => ({ name: this.name, source: this.source, setup: this.setup });

  get isEdited() {
    return this.source !== this.opened.source || this.opened.isNew;
  }

  start() {
    document.title = `${this.name} · dsvm workbench`;
    byId('panes').classList.toggle('read-only', !this.views);
    editor.open(this.source, this.kind, !this.views);
    show(byId('problems'));
    this.showFrame();
    if (!this.views) return;
    showSetup(this, files, () => this.edit(this.source));
    this.showTab();
    this.refresh();
  }

  edit(source) {
    this.source = source;
    const { setup, parent, isEdited } = this;
    this.isAtRisk = !drafts.save(this.name, { source: isEdited ? source : null, setup, parent, isEdited });
    this.news = null;
    this.showFrame();
    clearTimeout(this.timer);
    this.timer = setTimeout(this.refresh, TYPING_PAUSE);
  }

  refresh = oneAtATime(async () => {
    const draft = this.draft();
    const checked = await post('check', draft).catch((error) => ({ problems: [{ is_error: true, message: error.message }] }));
    if (current !== this || draft.source !== this.source) return;
    this.hasErrors = checked.problems.some((problem) => problem.is_error);
    this.showProblems(checked);
    this.showFrame();
    await this.views.update(this.hasErrors);
    if (!SHARED_VIEWS[this.tab] && this.kind === 'formulas') this.showTab();
  });

  showProblems({ problems, request_inputs: inputs }) {
    showReading(this.setup, problems, () => this.edit(this.source));
    if (inputs) showRequest(this.setup, inputs, () => this.edit(this.source));
    const isHere = (problem) => problem.place?.file === this.name;
    editor.underline(problems.filter(isHere));
    const entry = (problem) => {
      const { place, message, help } = problem;
      const mayBeInput = inputs?.some((name) => message.startsWith(`\`${name}\` is neither`));
      const advice = help ?? (mayBeInput && 'if it is a request input, give it a value beside the items');
      const attributes = isHere(problem) ? pressable(() => editor.goTo(place)) : {};
      return html('div', { class: `problem ${problem.is_error ? 'error' : 'warning'}`, ...attributes },
        place && html('span', { class: 'place' }, `${isHere(problem) ? 'Line' : place.file} ${place.line}`),
        html('span', {}, quoting(message), advice && html('em', {}, quoting(advice))));
    };
    show(byId('problems'), problems.length > 0 ? problems.map(entry) : html('div', { class: 'problem none' }, '✓ No problems'));
  }

  showFrame() {
    const { version, is_withdrawn: isWithdrawn, on_disk: onDisk } = this.opened;
    const state = isWithdrawn ? badge('Withdrawn') : version > 0 ? badge(`Version ${version} is published`, 'good') : badge('Not published');
    const blocked = this.hasErrors && { disabled: true, title: 'Mend the errors first' };
    show(byId('heading'), html('h2', {}, this.name),
      this.views ? [state, this.isEdited && badge('Draft', 'busy')] : badge('Read only'), html('span', { class: 'gap' }),
      this.isEdited && button('Discard draft', () => this.askToDiscard()),
      this.views && button('Publish…', () => askToPublish(this), { id: 'publish', class: 'primary', ...blocked }));

    const notice = (tone, text, action) => html('div', { class: `notice ${tone}` }, html('span', {}, text), action);
    show(byId('notices'),
      this.news && notice('good', this.news),
      this.opened.warning && notice('', this.opened.warning),
      this.isAtRisk && notice('', 'This browser has no room to keep the draft. Copy it somewhere before you leave.'),
      this.isEdited && this.parent !== version &&
        notice('', `Version ${version} was published after your draft began.`, button('See what changed', () => this.showTab('Versions'))),
      !this.isEdited && onDisk != null &&
        notice('quiet', 'The file in the folder has changed since this version was published.', button('Open it as a draft', () => editor.replace(onDisk))));
    showSidebar(withDrafts(files), this.name, { open, create });
  }

  async showTab(tab = this.tab) {
    if (current !== this) return;
    if (tab !== this.tab) byId('view').scrollTo(0, 0);
    this.tab = tab;
    show(byId('tabs'), this.tabs.map((name) =>
      button(name, () => this.showTab(name), { role: 'tab', 'aria-selected': String(name === tab), 'data-tab': name })));
    const view = SHARED_VIEWS[tab] ? await SHARED_VIEWS[tab](this).catch((error) => failure(error.message)) : this.views.view(tab);
    if (current === this && this.tab === tab) show(byId('view'), view);
  }

  askToDiscard() {
    const discard = () => {
      node.close();
      drafts.discard(this.name);
      open(this.opened.isNew ? null : this.name);
    };
    const node = dialog('Discard the draft?', discard, hint(`Your unpublished changes to ${this.name} will be lost.`),
      html('footer', {}, button('Keep it', () => node.close()), html('button', { class: 'primary' }, 'Discard')));
  }

  reopen = (news) => open(this.name, news);

  published(news) {
    drafts.discard(this.name);
    return this.reopen(news);
  }
}

/** What the server has for `name` or, for a draft of something new, nothing. */
async function fetchFile(name) {
  try {
    return await get('file', { name });
  } catch (error) {
    const draft = error.status === 404 && drafts.load(name);
    if (!draft) throw error;
    return { kind: kindOfNew(name), source: '', version: 0, setup: draft.setup, isNew: true };
  }
}

function showWithoutPage(content) {
  current = null;
  byId('panes').hidden = true;
  show(byId('heading'));
  show(byId('notices'), content);
  showSidebar(withDrafts(files), null, { open, create });
}

async function open(wanted, news) {
  try {
    files = await get('files');
    const editable = withDrafts(files).filter((file) => VIEWS[file.kind]);
    const name = wanted ?? (editable.find((file) => file.kind === 'formulas' && !file.base) ?? editable[0])?.name;
    if (!name) return showWithoutPage(empty('This folder has no formulas or scripts', 'Choose “New” on the left to start one.'));
    current = new Page(name, await fetchFile(name), news);
    history.replaceState(null, '', `?${new URLSearchParams({ name })}`);
    byId('panes').hidden = false;
    current.start();
  } catch (error) {
    showWithoutPage(failure(error.message));
  }
}

async function create(name, base) {
  const isFree = await get('file', { name }).then(() => false, (error) => error.status === 404);
  if (isFree && !drafts.load(name)) {
    const kind = kindOfNew(name);
    const like = base ?? files.find((file) => file.kind === kind)?.name;
    const items = files.find((file) => file.kind === 'items')?.name;
    const setup = like ? drafts.load(like)?.setup ?? (await fetchFile(like)).setup : { inputs: {}, items };
    const comment = base ? `# Each formula here replaces the one of that name in ${base}, or is added to it.\n` : '';
    const source = kind === 'script' ? 'int main() {\n    print("Hello");\n    return 0;\n}\n' : comment;
    drafts.save(name, { source, setup: { ...setup, base: base ?? null }, parent: 0, isEdited: true });
  }
  await open(name);
}

setInterval(() => current?.tab === 'Hosts' && getSelection().isCollapsed && current.showTab(), HOSTS_INTERVAL);
addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && current?.views?.run?.());
addEventListener('beforeunload', (event) => current?.isAtRisk && event.preventDefault());
open(new URLSearchParams(location.search).get('name'));
