import { getDefaults, Lexer, type MarkedToken, type Token, Tokenizer } from "marked";

const maxLength = 200_000;
const maxDepth = 32;
/** The largest number of paragraphs, headings, list items and table cells. */
const maxBlocks = 10_000;
// For each inline token, the lexer may scan the rest of the paragraph. This limits the total of scanned characters.
const maxWork = 20_000_000;

/** The forms of a TeX formula. The lookarounds leave out prices, shell variables and escaped brackets, as in \[1\]. */
const formulas = [
  /^\$\$[^`]{1,2000}?\$\$/,
  /^\\\([^`]{1,2000}?\\\)/,
  /^\\\[(?![\w\s,.-]{0,2000}\\\])[^`]{1,2000}?\\\]/,
  /^\\begin(\{[a-zA-Z]{1,20}\*?\})[^`]{1,2000}?\\end\1/,
  /^\$(?=[^$]{0,2000}[\\_*])(?![^$]{0,2000}\*\*|\s)[^$`\n]{1,2000}(?<!\s)\$(?![\w{])/,
];
const formulaAt = (rest: string) => formulas.map((form) => form.exec(rest)?.[0]).find(Boolean);

/** Reads a formula as code, because Markdown would remove its backslashes, stars and underscores. */
class FormulaTokenizer extends Tokenizer {
  override escape(rest: string) {
    return formulaAt(rest) ? undefined : super.escape(rest);
  }

  override codespan(rest: string) {
    const raw = formulaAt(rest);
    return raw ? { type: "codespan" as const, raw, text: raw } : super.codespan(rest);
  }

  // Plain text must end before a dollar sign that may begin a formula.
  override inlineText(rest: string) {
    const token = super.inlineText(rest);
    const end = token?.raw.search(/(?<=[^\w/?&$])\$/) ?? -1;
    return end > 0 ? super.inlineText(rest.slice(0, end)) : token;
  }
}

/** Bold text that ends in Chinese punctuation. CommonMark wants a space after it, which Chinese does not use. */
const chineseBold = /^\*\*([^\s*][^*\n]{0,500}[：，。；！？、）】」》”])\*\*/;

class ChineseTokenizer extends FormulaTokenizer {
  override emStrong(rest: string, masked: string, before?: string) {
    const [raw, text] = chineseBold.exec(rest) ?? [];
    return raw && text ? { type: "strong" as const, raw, text, tokens: this.lexer.inlineTokens(text) } : super.emStrong(rest, masked, before);
  }
}

class LimitedTokenizer extends ChineseTokenizer {
  #work = 0;

  #countWork(work: number) {
    if ((this.#work += work) > maxWork) throw new RangeError("too complex");
  }

  // The lexer calls this method first for every inline token, so the work is counted here.
  override escape(rest: string) {
    this.#countWork(rest.length);
    return super.escape(rest);
  }

  // The lexer scans a bare URL again for each punctuation character that it trims from the end.
  override url(rest: string) {
    this.#countWork((/^(\w{3,5}:\/\/|www\.)\S*/i.exec(rest)?.[0].length ?? 0) ** 2);
    return super.url(rest);
  }
}

class LimitedLexer extends Lexer {
  #depth = 0;
  #blocks = 0;

  #withDepthLimit<T>(read: () => T): T {
    if (++this.#depth > maxDepth) throw new RangeError("too deep");
    const result = read();
    this.#depth--;
    return result;
  }

  override blockTokens<T extends Token[]>(source: string, tokens?: T, clipped?: boolean) {
    return this.#withDepthLimit(() => super.blockTokens(source, tokens, clipped) as T);
  }

  override inline(source: string, tokens?: Token[]) {
    if (++this.#blocks > maxBlocks) throw new RangeError("too many parts");
    return super.inline(source, tokens);
  }

  override inlineTokens(source: string, tokens?: Token[]) {
    return this.#withDepthLimit(() => super.inlineTokens(source, tokens));
  }
}

/** Estimates the cost of long sequences of spaces or punctuation, on which some of the lexer's patterns take quadratic time. */
const backtrackingCost = (text: string) => (text.match(/[\s!-/:-@[-`{-~]{64,}/g) ?? []).reduce((sum: number, sequence) => sum + sequence.length ** 2, 0);

/** Parses Markdown. It returns undefined if the text is so large or complex that parsing would freeze the page. */
export function parse(text: string): MarkedToken[] | undefined {
  if (text.length > maxLength || backtrackingCost(text) > maxWork) return undefined;
  try {
    return new LimitedLexer({ ...getDefaults(), breaks: true, tokenizer: new LimitedTokenizer() }).lex(text) as MarkedToken[];
  } catch {
    return undefined;
  }
}

const namedEntities: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0" };

/** Decodes numeric character references and the most common named references. */
export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,6}|x[\da-fA-F]{1,5})|(amp|lt|gt|quot|apos|nbsp));/g, (_, number: string, name?: string) =>
    name ? (namedEntities[name] ?? "") : String.fromCodePoint(Number(`0${number}`)),
  );
}

/** Returns the decoded URL if its scheme is http, https or mailto, and otherwise undefined. */
export function safeUrl(url: string): string | undefined {
  return /^(https?:\/\/|mailto:)/i.test(url) ? decodeEntities(url) : undefined;
}
