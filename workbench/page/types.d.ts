// What the server gives, and what the type-checked modules use of main.js.

export type Range = [from: number, to: number];

export interface Setup {
  base?: string | null;
  items?: string | null;
  label?: string | null;
  file_checksum?: string;
}

export interface Draft {
  name: string;
  source: string;
  setup: Setup;
  files?: Record<string, string>;
}

export interface StoredDraft {
  source: string;
  setup: Setup;
  parent: number;
  /** In milliseconds since 1970. */
  edited: number;
}

export interface Opened {
  source: string;
  version: number;
  is_withdrawn: boolean;
  on_disk?: string | null;
  file_checksum: string;
  warning?: string | null;
}

export interface FileEntry {
  name: string;
  kind: string;
  base: string | null;
  version: number;
  is_withdrawn: boolean;
  is_failing: boolean;
  is_refused: boolean;
  is_uploaded: boolean;
  file_state: 'same' | 'ahead' | 'behind' | null;
  share: { layer: string; share: number } | null;
}

export interface Session {
  name: string;
  role: 'ci' | 'person' | 'admin';
  requires_approval: boolean;
  proposals: number[];
}

export interface HistoryEntry {
  name: string;
  version: number;
  created: number;
  author: string;
  approver: string | null;
  message: string;
  is_withdrawn: boolean;
  is_damaged: boolean;
}

export interface Page {
  name: string;
  source: string;
  parent: number;
  setup: Setup;
  latest: Opened;
  isEdited: boolean;
  /** How many items are tried, if the sample has more. */
  cutAt?: number;
  /** The other names whose drafts it is tried on, or would be. */
  usedDrafts: string[];
  seesDrafts: boolean;
  readonly entry: FileEntry | undefined;
  readonly files: FileEntry[];
  readonly session: Session;
  draft(): Draft;
  ownDraft(): Draft;
  otherDrafts(): StoredDraft[];
  openDraft(draft: StoredDraft): void;
  openFileText(text: string): void;
  keepOverFile(): void;
  seeDrafts(isWanted: boolean): void;
  takeMerged(merged: { source: string; parent: number; has_conflicts: boolean }): void;
  reopen(): void;
  showTab(tab: string): void;
}
