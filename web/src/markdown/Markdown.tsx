import "./markdown.css";
import type { MarkedToken, Token, Tokens } from "marked";
import { Fragment, memo, type ReactNode, useMemo } from "react";
import { Code } from "../ui";
import { parse, safeAddress, unescaped } from "./parse";

/** Renders Markdown as React elements and never as raw HTML. HTML in the text is shown as text, and an image becomes a link. */
export function Markdown({ text }: { text: string }) {
  const blocks = useMemo(() => parse(text), [text]);
  if (!blocks) return <Code value={text} />;
  // A new link definition can change earlier blocks, so the key makes React render them all again.
  const definitions = blocks.filter((block) => block.type === "def").length;
  return <div className="markdown" key={definitions}>{blocks.map((block, i) => <Block key={i} token={block} />)}</div>;
}

/** Renders the output of a run: a string as Markdown, and any other value as JSON. */
export function Output({ value }: { value: unknown }) {
  return typeof value === "string" ? <Markdown text={value} /> : <Code value={value} />;
}

// Blocks are memoized, so that only the last block is rendered again while an answer streams in.
const Block = memo(
  ({ token }: { token: MarkedToken }) => draw(token),
  (before, after) => before.token.raw === after.token.raw,
);

const drawAll = (tokens: Token[]) => tokens.map((token, i) => <Fragment key={i}>{draw(token as MarkedToken)}</Fragment>);

function draw(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{drawAll(token.tokens)}</p>;
    case "heading":
      return <h2 data-depth={token.depth}>{drawAll(token.tokens)}</h2>;
    case "blockquote":
      return <blockquote>{drawAll(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={token.start || undefined}>{drawAll(token.items)}</ol> : <ul>{drawAll(token.items)}</ul>;
    case "list_item":
      return <li>{drawAll(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <Code value={token.text} />;
    case "table":
      return table(token);
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{drawAll(token.tokens)}</token.type>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, drawAll(token.tokens));
    case "image":
      return link(token.href, token.text || token.href);
    case "text":
      return token.tokens ? drawAll(token.tokens) : unescaped(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function link(address: string, label: ReactNode) {
  const href = safeAddress(address);
  return href ? <a href={href} title={href} target="_blank" rel="noopener noreferrer">{label}</a> : label;
}

function table({ header, rows }: Tokens.Table) {
  const cells = (Tag: "th" | "td", row: Tokens.TableCell[]) => row.map((cell, i) => <Tag key={i} style={{ textAlign: cell.align ?? "start" }}>{drawAll(cell.tokens)}</Tag>);
  return (
    <table tabIndex={0}>
      <thead><tr>{cells("th", header)}</tr></thead>
      <tbody>{rows.map((row, i) => <tr key={i}>{cells("td", row)}</tr>)}</tbody>
    </table>
  );
}
