// The page for one name: its draft, its problems, and the views beside it.

import { get, oneAtATime, post } from './api.js';
import { followChanges, pending } from './changes.js';
import { badge, button, byId, dialog, empty, failure, hint, html, pressable, quoting, show } from './dom.js';
import * as drafts from './drafts.js';
import { Editor } from './editor.js';
import { FormulaViews } from './formulas.js';
import { hostsView } from './hosts.js';
import { notice, noticesOf } from './notices.js';
import { patch } from './patch.js';
import { askToPublish, versionsView } from './publishing.js';
import { ScriptViews } from './scripts.js';
import { showRankingChoices, showReading, showRequest, showSetup } from './setup.js';
import { kindOfNew, showSidebar, withDrafts } from './sidebar.js';

const TYPING_PAUSE = 200;
const HOSTS_INTERVAL = 1000;
const RETRY_PAUSE = 1000;
const POLL_INTERVAL = 2000;
const POLL_PATIENCE = 5000;
const VIEWS = { formulas: FormulaViews, script: ScriptViews };
const SHARED_VIEWS = { Versions: versionsView, Hosts: hostsView };

let files = [];
let current = null;
/** What became of the latest change. Typing clears it only if its dialog stayed open to the end. */
let news = null;
/** Why the workbench could not be asked, the last time. */
let trouble = null;
/** The latest call of `open`, until it has succeeded. */
let opening = null;
const editor = new Editor(byId('editor'), (source) => current.edit(source));

class Page {
  /** `opened` is what the server has for `name`, and `saved` the draft to go on with, if any. */
  constructor(name, opened, saved) {
    const { source, parent } = saved ?? { source: opened.source, parent: opened.version };
    Object.assign(this, { name, opened, latest: opened, saved, kind: opened.kind, source, parent });
    this.setup = structuredClone(saved?.setup ?? drafts.loadSetup(name) ?? opened.setup);
    if (opened.version > 0) this.setup.base = opened.setup.base;
    // A draft that has no record of its file may be older than that.
    this.setup.file_checksum = saved?.setup.file_checksum ?? (saved && opened.version === 0 ? '' : opened.setup.file_checksum);
    this.views = VIEWS[this.kind] && new VIEWS[this.kind](this);
    this.tabs = this.views ? [...this.views.tabs, ...Object.keys(SHARED_VIEWS)] : [];
    this.tab = this.tabs.includes(current?.tab) ? current.tab : this.tabs[0];
  }

  draft = () => ({ name: this.name, source: this.source, setup: this.setup });

  /** All that results depend on: the draft, and the other files. */
  state() {
    return JSON.stringify([this.source, { ...this.setup, file_checksum: null }, files.filter((file) => file.name !== this.name)]);
  }

  get isEdited() {
    return this.source !== this.opened.source || Boolean(this.opened.isNew);
  }

  otherDrafts() {
    const ofName = drafts.all().filter((draft) => draft.name === this.name);
    const isNew = (draft, at) => ofName.findIndex((it) => it.source === draft.source) === at;
    return ofName.filter(isNew).filter((draft) => ![this.source, this.latest.source].includes(draft.source));
  }

  start() {
    document.title = `${this.name} · dsvm workbench`;
    byId('panes').classList.toggle('read-only', !this.views);
    editor.open(this.source, this.kind, !this.views);
    show(byId('problems'));
    this.showFrame();
    if (!this.views) return;
    this.showSetup();
    this.showTab();
    this.refresh();
  }

  stop() {
    clearTimeout(this.timer);
    this.request?.abort();
  }

  showSetup() {
    showSetup(this, files, () => this.edit(this.source));
  }

  edit(source) {
    this.source = source;
    this.save();
    if (!news?.isKept) news = null;
    this.showFrame();
    this.refreshAfter(TYPING_PAUSE);
  }

  save() {
    const { name, source, setup, parent, saved } = this;
    drafts.saveSetup(name, setup);
    if (saved && !this.isEdited) drafts.discard(name, saved.source);
    this.saved = this.isEdited ? drafts.save(name, { source, setup, parent }, saved) : null;
  }

  /** Until then, what is on show is marked as out of date. */
  refreshAfter(pause) {
    this.stop();
    byId('problems').classList.add('stale');
    if (!SHARED_VIEWS[this.tab] && this.views.isStale !== this.isShownStale) this.showTab();
    this.timer = setTimeout(this.refresh, pause);
  }

  refresh = async () => {
    this.stop();
    this.request = new AbortController();
    const { signal } = this.request;
    try {
      const checked = await post('check', this.draft(), signal).catch((error) => {
        if (error.mayPass) throw error;
        return { problems: [{ is_error: true, message: error.message }] };
      });
      if (signal.aborted) return;
      this.hasErrors = checked.problems.some((problem) => problem.is_error);
      this.cutAt = checked.cut_at;
      this.showProblems(checked);
      this.showFrame();
      await this.views.update(this.hasErrors, signal);
      if (!SHARED_VIEWS[this.tab] && this.kind === 'formulas') this.showTab();
    } catch (error) {
      if (signal.aborted) return;
      if (!error.mayPass) throw error;
      this.hasErrors = false;
      this.showProblems({ problems: [{ is_error: false, message: error.message }] });
      this.showFrame();
      this.timer = setTimeout(this.refresh, RETRY_PAUSE);
    }
  };

  /** Takes in what the server has now. The text on show stays as it is. */
  hear(latest) {
    const isOwnText = !latest.isNew && latest.source === this.source;
    this.latest = latest;
    if (isOwnText) {
      if (this.saved) drafts.discard(this.name, this.source);
      Object.assign(this, { opened: latest, parent: latest.version, saved: null });
    }
    const parentKnowsFile = latest.version > 0 && latest.version === this.parent && latest.on_disk === null;
    if (latest.version === 0 ? isOwnText : parentKnowsFile) this.setup.file_checksum = latest.file_checksum;
  }

  /** `source` has become `version`. Whatever has been typed since is a draft on top of that. */
  published(source, version) {
    this.latest = { ...this.latest, source, version, isNew: false, is_withdrawn: false, on_disk: null, warning: null };
    Object.assign(this, { opened: this.latest, parent: version });
    this.save();
    this.showSetup();
  }

  showProblems(checked) {
    const { problems, request_inputs: inputs } = checked;
    byId('problems').classList.remove('stale');
    if (inputs) showRankingChoices(this.setup, checked, () => this.edit(this.source));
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
    const { version, is_withdrawn: isWithdrawn } = this.latest;
    const state = isWithdrawn ? badge('Withdrawn') : version > 0 ? badge(`Version ${version} is published`, 'good') : badge('Not published');
    const blocked = this.hasErrors && { disabled: true, title: 'Mend the errors first' };
    show(byId('heading'), html('h2', {}, this.name),
      this.views ? [state, this.isEdited && badge('Draft', 'busy')] : badge('Read only'), html('span', { class: 'gap' }),
      this.isEdited && button('Discard draft', () => this.askToDiscard()),
      this.views && button('Publish…', () => askToPublish(this), { id: 'publish', class: 'primary', ...blocked }));

    show(byId('notices'), generalNotices(), this.views && noticesOf(this));
    showSidebar(withDrafts(files), this.name, { open, create });
  }

  async showTab(tab = this.tab) {
    if (current !== this) return;
    if (tab !== this.tab) byId('view').scrollTo(0, 0);
    this.tab = tab;
    show(byId('tabs'), this.tabs.map((name) =>
      button(name, () => this.showTab(name), { role: 'tab', 'aria-selected': String(name === tab), 'data-tab': name })));
    this.isShownStale = this.views.isStale;
    const view = SHARED_VIEWS[tab] ? await SHARED_VIEWS[tab](this).catch((error) => failure(error.message)) : this.views.view(tab);
    if (current === this && this.tab === tab) show(byId('view'), view);
  }

  async updateHosts() {
    const view = await hostsView(this);
    if (current === this && this.tab === 'Hosts') patch(byId('view'), [view]);
  }

  askToDiscard() {
    const discard = () => {
      node.close();
      drafts.discard(this.name, this.source);
      drafts.discardSetup(this.name);
      if (this.latest.isNew) open(drafts.load(this.name)?.name);
      else showPage(new Page(this.name, this.latest, null));
    };
    const node = dialog('Discard the draft?', discard, hint(`Your unpublished changes to ${this.name} will be lost.`),
      html('footer', {}, button('Keep it', () => node.close()), html('button', { class: 'primary' }, 'Discard')));
  }

  reopen = () => open(this.name, drafts.loadOwn);

  /** The draft on show stays among the others. */
  openDraft(draft) {
    if (!drafts.setAside(this.name)) return;
    showPage(new Page(this.name, this.latest, drafts.save(this.name, draft, draft)));
  }

  openFileText(source) {
    const { version, file_checksum: checksum } = this.latest;
    this.openDraft({ source, setup: { ...this.setup, file_checksum: checksum }, parent: version, edited: Date.now() });
  }

  keepOverFile() {
    this.setup.file_checksum = this.latest.file_checksum;
    this.edit(this.source);
  }
}

function generalNotices() {
  const dismiss = () => {
    news = null;
    showFrame();
  };
  return [
    trouble && notice('bad', trouble),
    news && notice(news.tone, news.text, ...(news.isKept ? [button('Dismiss', dismiss)] : [])),
    [...pending].filter((change) => !change.onchange).map((change) => notice('', change.describe())),
    drafts.atRisk().map((name) => notice('', `This browser has no room to keep the draft of ${name}. Copy it somewhere before you leave.`)),
  ];
}

function showFrame() {
  if (current) current.showFrame();
  else show(byId('notices'), generalNotices(), opening?.instead);
}

function noteChange(change) {
  const { request: { path, body }, outcome } = change;
  const hasDialog = Boolean(change.onchange);
  if (outcome && (outcome.version || !hasDialog)) {
    const text = hasDialog ? change.describe() : `${body.name}: ${change.describe()}`;
    news = { tone: outcome.version ? 'good' : '', text, isKept: !hasDialog };
  }
  const page = current?.name === body.name ? current : null;
  if (outcome?.version && path === 'publish') {
    const typedSince = drafts.loadOwn(body.name);
    if (page?.parent < outcome.version) page.published(body.source, outcome.version);
    else if (typedSince?.parent < outcome.version) drafts.save(body.name, { ...typedSince, parent: outcome.version }, typedSince);
    drafts.discard(body.name, body.source);
  }
  showFrame();
  if (!outcome?.version) return;
  if (path !== 'publish' && page && !page.isEdited) page.reopen();
  else {
    page?.refreshAfter(0);
    poll();
  }
}

/** What the server has for `name` or, for a draft of something new, nothing. */
async function fetchFile(name, signal) {
  try {
    return await get('file', { name }, signal);
  } catch (error) {
    const setup = current?.name === name ? current.setup : drafts.load(name)?.setup;
    if (error.status !== 404 || !setup) throw error;
    return { kind: kindOfNew(name), source: '', version: 0, setup: { ...setup, file_checksum: '' }, file_checksum: '', isNew: true };
  }
}

function showWithoutPage(content) {
  current?.stop();
  current = null;
  if (!news?.isKept) news = null;
  opening.instead = content;
  byId('panes').hidden = true;
  show(byId('heading'));
  showFrame();
  showSidebar(withDrafts(files), null, { open, create });
}

function showPage(page) {
  current?.stop();
  current = page;
  page.hear(page.latest);
  history.replaceState(null, '', `?${new URLSearchParams({ name: page.name })}`);
  byId('panes').hidden = false;
  page.start();
}

async function open(wanted, findDraft = drafts.load) {
  const attempt = { wanted };
  opening = attempt;
  try {
    files = await get('files');
    const editable = withDrafts(files).filter((file) => VIEWS[file.kind]);
    const name = wanted ?? (editable.find((file) => file.kind === 'formulas' && !file.base) ?? editable[0])?.name;
    const opened = name && await fetchFile(name);
    if (opening !== attempt) return;
    trouble = null;
    if (!name) return showWithoutPage(empty('This folder has no formulas or scripts', 'Choose “New” on the left to start one.'));
    if (current && name !== current.name && !news?.isKept) news = null;
    if (!opened.isNew) drafts.discard(name, opened.source);
    opening = null;
    showPage(new Page(name, opened, findDraft(name)));
  } catch (error) {
    if (opening === attempt) showWithoutPage(failure(error.message));
  }
}

/** Notices what others publish, what changes in the folder, and that the workbench is back. */
const poll = oneAtATime(async () => {
  const page = current;
  if (!page) return opening?.instead && open(opening.wanted);
  const known = () => JSON.stringify([files, page.parent, page.latest.version, page.latest.file_checksum, page.latest.warning, trouble]);
  const [parent, signal] = [page.parent, AbortSignal.timeout(POLL_PATIENCE)];
  const answers = await Promise.all([get('files', {}, signal), fetchFile(page.name, signal)]).catch((error) => error);
  // An answer may be older than a version that this page has published meanwhile.
  if (current !== page || page.parent !== parent) return;
  const [before, names] = [known(), String(files.map((file) => file.name))];
  trouble = answers instanceof Error ? answers.message : null;
  if (!trouble) {
    [files] = answers;
    page.hear(answers[1]);
  }
  if (known() === before) return;
  if (!page.views && !trouble) return showPage(new Page(page.name, page.latest, null));
  page.showFrame();
  if (trouble) return;
  if (String(files.map((file) => file.name)) !== names) page.showSetup();
  if (page.tab === 'Versions') page.showTab();
  page.refreshAfter(0);
});

async function create(name, base) {
  const isFree = await get('file', { name }).then(() => false, (error) => error.status === 404);
  if (isFree && !drafts.load(name)) {
    const kind = kindOfNew(name);
    const like = base ?? files.find((file) => file.kind === kind)?.name;
    const items = files.find((file) => file.kind === 'items')?.name;
    const setup = like ? drafts.loadSetup(like) ?? drafts.load(like)?.setup ?? (await fetchFile(like)).setup : { inputs: {}, items };
    const comment = base ? `# Each formula here replaces the one of that name in ${base}, or is added to it.\n` : '';
    const source = kind === 'script' ? 'int main() {\n    print("Hello");\n    return 0;\n}\n' : comment;
    drafts.save(name, { source, setup: { ...setup, base: base ?? null, file_checksum: '' }, parent: 0 });
  }
  await open(name);
}

setInterval(() => current?.tab === 'Hosts' && current.updateHosts(), HOSTS_INTERVAL);
setInterval(() => document.hidden || poll(), POLL_INTERVAL);
addEventListener('visibilitychange', () => document.hidden || poll());
addEventListener('storage', showFrame);
addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && current?.views?.run?.());
addEventListener('beforeunload', (event) => drafts.atRisk().length > 0 && event.preventDefault());
followChanges(noteChange);
open(new URLSearchParams(location.search).get('name'));
