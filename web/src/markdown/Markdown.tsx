import "./markdown.css";
import type { MarkedToken, Token, Tokens } from "marked";
import { Fragment, memo, type ReactNode, useMemo } from "react";
import { useCommonStrings } from "../lib/strings";
import { Code } from "../ui";
import { decodeEntities, parse, safeUrl } from "./parse";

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
  const { emptyOutput } = useCommonStrings();
  if (typeof value !== "string") return <Code value={value} />;
  return value.trim() ? <Markdown text={value} /> : <p className="minor">{emptyOutput}</p>;
}

// Blocks are memoized, so that only the last block is rendered again while an answer streams in.
const Block = memo(
  ({ token }: { token: MarkedToken }) => renderToken(token),
  (before, after) => before.token.raw === after.token.raw,
);

const renderTokens = (tokens: Token[]) => tokens.map((token, i) => <Fragment key={i}>{renderToken(token as MarkedToken)}</Fragment>);

function renderToken(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{renderTokens(token.tokens)}</p>;
    case "heading":
      return <h2 data-depth={token.depth}>{renderTokens(token.tokens)}</h2>;
    case "blockquote":
      return <blockquote>{renderTokens(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={token.start || undefined}>{renderTokens(token.items)}</ol> : <ul>{renderTokens(token.items)}</ul>;
    case "list_item":
      return <li>{renderTokens(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "code":
      return <Code value={token.text} />;
    case "table":
      return renderTable(token);
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{renderTokens(token.tokens)}</token.type>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return renderLink(token.href, renderTokens(token.tokens));
    case "image":
      return renderLink(token.href, token.text || token.href);
    case "text":
      return token.tokens ? renderTokens(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p className="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function renderLink(url: string, label: ReactNode) {
  const href = safeUrl(url);
  return href ? <a href={href} title={href} target="_blank" rel="noopener noreferrer">{label}</a> : label;
}

function renderTable({ header, rows }: Tokens.Table) {
  const cells = (Tag: "th" | "td", row: Tokens.TableCell[]) => row.map((cell, i) => <Tag key={i} style={{ textAlign: cell.align ?? "start" }}>{renderTokens(cell.tokens)}</Tag>);
  return (
    <table tabIndex={0}>
      <thead><tr>{cells("th", header)}</tr></thead>
      <tbody>{rows.map((row, i) => <tr key={i}>{cells("td", row)}</tr>)}</tbody>
    </table>
  );
}
