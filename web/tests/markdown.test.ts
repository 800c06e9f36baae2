import assert from "node:assert/strict";
import { test } from "node:test";
import type { Tokens } from "marked";
import { parse } from "../src/markdown/parse.ts";

test("bold text can end in Chinese punctuation", () => {
  const { tokens } = parse("**加粗：**中文，**再来。**结束")?.[0] as Tokens.Paragraph;
  assert.deepEqual(tokens.map(({ type, raw }) => [type, raw]), [["strong", "**加粗：**"], ["text", "中文，"], ["strong", "**再来。**"], ["text", "结束"]]);
});
