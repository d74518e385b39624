// The page for one name: its draft, its problems, and the views beside it.

import { arriveAt, followAddress } from './address.js';
import { get, oneAtATime, post } from './api.js';
import { followChanges, pending } from './changes.js';
import { badge, button, byId, dialog, empty, failure, hint, html, pressable, quoting, show } from './dom.js';
import * as drafts from './drafts.js';
import { Editor } from './editor.js';
import { experimentsView } from './experiments.js';
import { FormulaViews } from './formulas.js';
import { hostsView } from './hosts.js';
import { longMarksOf } from './marks.js';
import { notice, noticesOf } from './notices.js';
import { patch } from './patch.js';
import { askToPublish } from './publishing.js';
import { ScriptViews } from './scripts.js';
import { showRankingChoices, showReading, showRequest, showSetup } from './setup.js';
import { kindOfNew, showSidebar, withDrafts } from './sidebar.js';
import { makeMovable } from './splitter.js';
import { TEAM_VIEWS, showTeamLinks } from './team.js';
import { askToRemove, askToUpload } from './uploads.js';
import { versionsView } from './versions.js';

const TYPING_PAUSE = 200;
const HOSTS_INTERVAL = 1000;
const RETRY_PAUSE = 1000;
const POLL_INTERVAL = 2000;
const POLL_PATIENCE = 5000;
const VIEWS = { formulas: FormulaViews, script: ScriptViews };
const SHARED_VIEWS = { Experiments: experimentsView, Versions: versionsView, Hosts: hostsView };

let files = [];
let session = null;
let current = null;
/** The name of the page about the whole folder that is on show, if one is. */
let teamView = null;
/** What became of the latest change. Typing clears it only if its dialog stayed open to the end. */
let news = null;
/** Why the workbench could not be asked, the last time. */
let trouble = null;
/** The latest call of `open`, until it has succeeded. */
let opening = null;
const editor = new Editor(byId('editor'), byId('editor-tools'), (source) => current.edit(source),
  (ask, offset, signal) => post('assist', { ...current.draft(), ask, offset }, signal));

class Page {
  usedDrafts = [];
  seesDrafts = true;

  /** `opened` is what the server has for `name`, and `saved` the draft to go on with, if any. */
  constructor(name, opened, saved, place = {}) {
    const { source, parent } = saved ?? { source: opened.source, parent: opened.version };
    Object.assign(this, { name, opened, latest: opened, saved, kind: opened.kind, source, parent });
    this.setup = structuredClone(saved?.setup ?? drafts.loadSetup(name) ?? opened.setup);
    if (opened.version > 0) this.setup.base = opened.setup.base;
    // A draft that has no record of its file may be older than that.
    this.setup.file_checksum = saved?.setup.file_checksum ?? (saved && opened.version === 0 ? '' : opened.setup.file_checksum);
    this.views = VIEWS[this.kind] && new VIEWS[this.kind](this, place);
    const shared = Object.keys(SHARED_VIEWS).filter((tab) => tab !== 'Experiments' || this.kind === 'formulas');
    this.tabs = this.views ? [...this.views.tabs, ...shared] : [];
    this.tab = [place.tab, current?.tab].find((tab) => this.tabs.includes(tab)) ?? this.tabs[0];
  }

  get files() {
    return files;
  }

  get session() {
    return session;
  }

  get entry() {
    return files.find((file) => file.name === this.name);
  }

  ownDraft = () => ({ name: this.name, source: this.source, setup: this.setup });

  /** With the drafts of other names, which stand in for what is published. */
  draft() {
    const others = drafts.all().toReversed().filter((draft) => this.seesDrafts && draft.name !== this.name);
    return { ...this.ownDraft(), files: Object.fromEntries(others.map((draft) => [draft.name, draft.source])) };
  }

  seeDrafts(isWanted) {
    this.seesDrafts = isWanted;
    this.showFrame();
    this.refreshAfter(0);
  }

  /** All that results depend on: the draft, and the other files. */
  state() {
    const others = files.filter((file) => file.name !== this.name).map((file) => [file.name, file.version, file.modified]);
    return JSON.stringify([this.source, { ...this.setup, file_checksum: null }, others, this.draft().files]);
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
    editor.open(this.name, this.source, this.kind, !this.views);
    show(byId('filter'), this.views?.bar?.node);
    show(byId('problems'));
    this.showFrame();
    if (!this.views) return arriveAt({ name: this.name });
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

  resetSetup = async () => {
    const { base, file_checksum: checksum } = this.setup;
    const setup = await post('setup', { ...this.draft(), setup: { base } }).catch(() => null);
    if (!setup || current !== this) return;
    this.setup = { ...setup, file_checksum: checksum };
    this.showSetup();
    this.edit(this.source);
  };

  /** The merged text replaces the draft, in a way that can be undone. */
  takeMerged({ source, parent, has_conflicts: hasConflicts }) {
    this.parent = parent;
    this.opened = this.latest;
    editor.replace(source);
    this.edit(source);
    const text = hasConflicts
      ? `You and version ${parent} changed the same lines. Yours follow <<<<<<<, and theirs follow =======. Keep what is right.`
      : `Version ${parent} is merged into your draft.`;
    news = { tone: hasConflicts ? '' : 'good', text, isAboutMarkers: hasConflicts };
    this.showFrame();
    if (hasConflicts) editor.goTo([source.indexOf('<<<<<<<'), source.indexOf('<<<<<<<')]);
  }

  edit(source) {
    this.source = source;
    this.save();
    if (!news?.isKept && !(news?.isAboutMarkers && /^(<<<<<<<|>>>>>>>)/m.test(source))) news = null;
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
      if (this.seesDrafts) this.usedDrafts = checked.used_files ?? [];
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
    // A new share is a version too, and no reason to merge.
    const hasSameText = this.parent > 0 && this.parent === this.opened.version && latest.source === this.opened.source && !latest.is_withdrawn;
    this.latest = latest;
    if (hasSameText && latest.version > this.parent && !isOwnText) {
      Object.assign(this, { opened: latest, parent: latest.version });
      this.save();
    }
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
    editor.mark(checked);
    const entry = (problem) => {
      const { place, message, help } = problem;
      const mayBeInput = inputs?.some((name) => message.startsWith(`\`${name}\` is neither`));
      const advice = help ?? (mayBeInput && 'if it is a request input, give it a value beside the items');
      const attributes = isHere(problem) ? pressable(() => editor.goTo(problem.range)) : {};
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
      this.views ? [state, longMarksOf(this.entry), this.isEdited && badge('Draft', 'busy')] : badge('Read only'), html('span', { class: 'gap' }),
      this.entry?.is_uploaded && button('Remove upload', () => askToRemove(this.name, () => open()), { id: 'remove-upload' }),
      this.isEdited && button('Discard draft', () => this.askToDiscard()),
      this.views && button('Publish…', () => askToPublish(this), { id: 'publish', class: 'primary', ...blocked }));

    show(byId('notices'), generalNotices(), this.views && noticesOf(this));
    showNavigation();
  }

  async showTab(tab = this.tab) {
    if (current !== this) return;
    if (tab !== this.tab) byId('view').scrollTo(0, 0);
    this.tab = tab;
    arriveAt({ name: this.name, tab, ...this.views.place });
    this.views.bar?.update(this.views.tried, tab);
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

  reopen = () => open(this.name, drafts.loadOwn, this.views?.place);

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

function showNavigation() {
  showSidebar(withDrafts(files), current?.name, { create, upload: () => askToUpload(files, noteUpload) });
  if (session) showTeamLinks(session, teamView);
}

/** Formulas are at once tried on a new sample. */
async function noteUpload(name) {
  const page = current;
  files = await get('files');
  news = { tone: 'good', text: `${name} is uploaded.`, isKept: true };
  if (page?.kind === 'formulas' && page === current) {
    if (files.find((file) => file.name === name)?.kind === 'items') page.setup.items = name;
    page.showSetup();
    page.edit(page.source);
  }
  showFrame();
  showNavigation();
}

async function showTeamView(view) {
  const content = await TEAM_VIEWS.get(view)(session, () => openTeamView(view)).catch((error) => failure(error.message));
  if (teamView === view) show(byId('team-view'), content);
}

async function openTeamView(view) {
  const attempt = { view };
  opening = attempt;
  const error = await Promise.all([get('files'), get('session')]).then((answers) => {
    [files, session] = answers;
  }, (caught) => caught);
  if (opening !== attempt) return;
  if (teamView !== view) show(byId('team-view'));
  showWithoutPage(error && failure(error.message), view);
  arriveAt({ view });
  document.title = `${view} · dsvm workbench`;
  show(byId('heading'), html('h2', {}, view));
  if (!error) await showTeamView(view);
}

function noteChange(change) {
  const { request: { path, body }, outcome } = change;
  const hasDialog = Boolean(change.onchange);
  if (outcome && (outcome.version || outcome.proposal || !hasDialog)) {
    const text = hasDialog ? change.describe() : `${change.name}: ${change.describe()}`;
    news = { tone: outcome.version ? 'good' : '', text, isKept: !hasDialog };
  }
  const page = current?.name === change.name ? current : null;
  if (outcome?.version && path === 'publish' && !body.promotes) {
    const typedSince = drafts.loadOwn(body.name);
    if (page?.parent < outcome.version) page.published(body.source, outcome.version);
    else if (typedSince?.parent < outcome.version) drafts.save(body.name, { ...typedSince, parent: outcome.version }, typedSince);
    drafts.discard(body.name, body.source);
  }
  showFrame();
  if (outcome?.proposal) poll();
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

function showWithoutPage(content, view = null) {
  current?.stop();
  if (!news?.isKept && (current || view !== teamView)) news = null;
  current = null;
  teamView = view;
  opening.instead = content;
  byId('panes').hidden = true;
  byId('team-view').hidden = !view;
  show(byId('heading'));
  showFrame();
  showNavigation();
}

function showPage(page) {
  current?.stop();
  current = page;
  teamView = null;
  page.hear(page.latest);
  byId('panes').hidden = false;
  byId('team-view').hidden = true;
  page.start();
}

/** Formulas that have never been published or tried start with a sample that fits. */
async function withFittingSetup(name, opened) {
  if (opened.kind !== 'formulas' || opened.version > 0 || drafts.loadSetup(name) || drafts.load(name)) return opened;
  const setup = await post('setup', { name, source: opened.source, setup: opened.setup }).catch(() => opened.setup);
  return { ...opened, setup: { ...setup, file_checksum: opened.setup.file_checksum } };
}

async function open(wanted, findDraft = drafts.load, place = {}) {
  const attempt = { wanted, place };
  opening = attempt;
  try {
    [files, session] = await Promise.all([get('files'), get('session')]);
    const editable = withDrafts(files).filter((file) => VIEWS[file.kind]);
    const name = wanted ?? (editable.find((file) => file.kind === 'formulas' && !file.base) ?? editable[0])?.name;
    const opened = name && await withFittingSetup(name, await fetchFile(name));
    if (opening !== attempt) return;
    trouble = null;
    if (!name) return showWithoutPage(empty('This folder has no formulas or scripts', 'Choose “New” on the left to start one.'));
    if (name !== current?.name && !news?.isKept) news = null;
    if (!opened.isNew) drafts.discard(name, opened.source);
    opening = null;
    showPage(new Page(name, opened, findDraft(name), place));
  } catch (error) {
    if (opening === attempt) showWithoutPage(failure(error.message));
  }
}

/** Notices what others publish, what changes in the folder, and that the workbench is back. */
const poll = oneAtATime(async () => {
  const [page, view] = [current, teamView];
  if (!page && opening?.instead) return view ? openTeamView(view) : open(opening.wanted, drafts.load, opening.place);
  if (!page && !view) return;
  const known = () => JSON.stringify([files, session, page?.parent, page?.latest.version, page?.latest.file_checksum, page?.latest.warning, trouble]);
  const [parent, signal] = [page?.parent, AbortSignal.timeout(POLL_PATIENCE)];
  const answers = await Promise.all([get('files', {}, signal), get('session', {}, signal), page && fetchFile(page.name, signal)]).catch((error) => error);
  // An answer may be older than a version that this page has published meanwhile.
  if (current !== page || teamView !== view || page?.parent !== parent) return;
  const [before, names] = [known(), String(files.map((file) => file.name))];
  trouble = answers instanceof Error ? answers.message : null;
  if (!trouble) {
    [files, session] = answers;
    page?.hear(answers[2]);
  }
  if (known() === before) return;
  if (page && !page.views && !trouble) return showPage(new Page(page.name, page.latest, null));
  showFrame();
  if (trouble) return;
  if (!page) {
    showNavigation();
    return showTeamView(view);
  }
  if (String(files.map((file) => file.name)) !== names) page.showSetup();
  if (['Experiments', 'Versions'].includes(page.tab)) page.showTab();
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
addEventListener('storage', () => {
  showFrame();
  if (current?.views?.isStale) current.refreshAfter(TYPING_PAUSE);
});
byId('skip').addEventListener('click', () => byId('heading').focus());
makeMovable(byId('splitter'), byId('panes'));
addEventListener('keydown', (event) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && current?.views?.run?.());
addEventListener('beforeunload', (event) => drafts.atRisk().length > 0 && event.preventDefault());
followChanges(noteChange);
followAddress((place) => (TEAM_VIEWS.has(place.view) ? openTeamView(place.view) : open(place.name, drafts.load, place)));
