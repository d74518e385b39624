// Cuts source into runs of one colour.

const TEXT = /(?<text>"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])*'?)/;
const NUMBER = /(?<number>(?:0x[\da-f]+|\.?\d[\d.]*(?:e[-+]?\d+)?)[flu]*)/;
const WORD = /(?<word>`[^`\n]*`|[\p{XID_Start}_]\p{XID_Continue}*)/u;

const scanner = (comment) =>
  new RegExp([comment, TEXT, NUMBER, WORD].map((part) => part.source).join('|'), 'giu');
const words = (text) => new Set(text.split(/\s+/));

const SCRIPT = {
  scanner: scanner(/(?<comment>\/\/.*|\/\*[^]*?(?:\*\/|$))/),
  keywords: words(`if else for while do switch case default break continue return try catch throw import
    struct enum typedef const static sizeof new true false NULL nullptr`),
  types: words(`void bool char short int long unsigned signed float double auto size_t string string_view
    span List Map Ref int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t`),
};

const LANGUAGES = {
  script: SCRIPT,
  declarations: SCRIPT,
  formulas: { scanner: scanner(/(?<comment>#.*)/), keywords: words('if in import true false pi'), types: new Set() },
};

function toneOfWord(match, source, kind) {
  const { keywords, types } = LANGUAGES[kind];
  const after = source.slice(match.index + match[0].length, match.index + match[0].length + 12);
  if (keywords.has(match[0])) return 'keyword';
  if (types.has(match[0])) return 'type';
  if (after.startsWith('(')) return 'call';
  return kind === 'formulas' && /^\s*=(?!=)/.test(after) ? 'defined' : null;
}

/** Gives `{start, end, tone}` for each coloured run, in order. */
export function runs(source, kind) {
  if (!LANGUAGES[kind]) return [];
  const found = [];
  for (const match of source.matchAll(LANGUAGES[kind].scanner)) {
    const [group] = Object.entries(match.groups).find(([, text]) => text !== undefined);
    const tone = group === 'word' ? toneOfWord(match, source, kind) : group;
    if (tone) found.push({ start: match.index, end: match.index + match[0].length, tone });
  }
  return found;
}
