// Finds the references in an expression, such as steps.size.output, and renames what they refer to.

import { splice } from "../yaml/lines.ts";

interface Token {
  type: "name" | "string" | "operator";
  /** For a string, its content. */
  value: string;
  from: number;
  to: number;
}

/** A variable with the constant fields after it. `first` and `last` are indexes of tokens. */
interface Reference {
  path: Token[];
  first: number;
  last: number;
}

const tokenPattern = /("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`)|([\p{L}_$][\p{L}\p{N}_$]*)|\?\.|\.\.|[=!]=|\S/gu;
const isName = (text: string) => /^[\p{L}_][\p{L}\p{N}_]*$/u.test(text);

function tokenize(source: string): Token[] {
  return [...source.matchAll(tokenPattern)].map(({ 0: text, 1: string, 2: name, index }) => ({
    type: string ? "string" : name ? "name" : "operator",
    value: string ? text.slice(1, -1).replace(/\\(["'\\])/g, "$1") : text,
    from: index,
    to: index + text.length,
  }));
}

const is = (token: Token | undefined, ...words: string[]) => !!token && token.type !== "string" && words.includes(token.value);

function referencesIn(tokens: Token[]): Reference[] {
  const locals = tokens.filter((_, i) => is(tokens[i - 1], "let")).map(({ value }) => value);
  return tokens.flatMap((root, first) => {
    if (root.type !== "name" || is(tokens[first - 1], ".", "?.") || locals.includes(root.value)) return [];
    const path = [root];
    for (let last = first; ; ) {
      const bracket = last + (is(tokens[last + 1], "?.") ? 2 : 1);
      const [field, key] = [tokens[last + 2], tokens[bracket + 1]];
      if (is(tokens[last + 1], ".", "?.") && field?.type === "name") {
        path.push(field);
        last += 2;
      } else if (is(tokens[bracket], "[") && key?.type === "string" && is(tokens[bracket + 2], "]")) {
        path.push(key);
        last = bracket + 2;
      } else return [{ path, first, last }];
    }
  });
}

/** Returns the strings that a reference is compared with, by ==, != or in. */
function comparedStrings(tokens: Token[], { first, last }: Reference): Token[] {
  const operands = [is(tokens[first - 1], "==", "!=") && first - 2, is(tokens[last + 1], "==", "!=") && last + 2];
  const inAt = last + (is(tokens[last + 1], "not") ? 2 : 1);
  if (is(tokens[inAt], "in") && is(tokens[inAt + 1], "[")) {
    for (let i = inAt + 2; i < tokens.length && !is(tokens[i], "]"); i++) operands.push(i);
  }
  return tokens.filter(({ type }, i) => type === "string" && operands.includes(i) && !is(tokens[i - 1], "+") && !is(tokens[i + 1], "+"));
}

/** A function that returns an expression with something renamed. */
export type Rewrite = (source: string) => string;

/** The start of a reference. `previous` counts as `steps`. */
export type Prefix = readonly string[];

const begins = ({ path }: Reference, prefix: Prefix) => prefix.every((name, i) => path[i]?.value === name || (i === 0 && name === "steps" && path[0]?.value === "previous"));

const stringFor = (value: string, mark = '"') => mark + (mark === "`" ? value : value.replaceAll("\\", "\\\\").replaceAll(mark, `\\${mark}`)) + mark;

function replaceTokens(source: string, tokens: Token[], name: string): string {
  return tokens.toSorted((a, b) => b.from - a.from).reduce((text, { type, from, to }) => {
    if (type === "string") return splice(text, from, to, stringFor(name, text[from]));
    if (isName(name)) return splice(text, from, to, name);
    return text.slice(0, from).replace(/(?<!\?)\.\s*$/, "") + `[${stringFor(name)}]` + text.slice(to);
  }, source);
}

/** Renames the field `old` of the value at `prefix`. */
export const renameField = (prefix: Prefix, old: string, name: string): Rewrite => (source) => {
  const references = referencesIn(tokenize(source)).filter((reference) => begins(reference, [...prefix, old]));
  return replaceTokens(source, references.flatMap(({ path }) => path[prefix.length] ?? []), name);
};

/** Renames the string `old` wherever the value at `prefix` is compared with it. */
export const renameCompared = (prefix: Prefix, old: string, name: string): Rewrite => (source) => {
  const tokens = tokenize(source);
  const references = referencesIn(tokens).filter((reference) => begins(reference, prefix) && reference.path.length === prefix.length);
  return replaceTokens(source, references.flatMap((reference) => comparedStrings(tokens, reference)).filter(({ value }) => value === old), name);
};
