import assert from "node:assert/strict";
import { test } from "node:test";
import { addUp, formatUsd } from "../src/usage/amounts.ts";

test("a cost is known only for the tokens that have a price", () => {
  const silent = { input_tokens: 0, output_tokens: 0 };
  const unpriced = { input_tokens: 7, output_tokens: 3 };
  const free = { ...unpriced, priced_tokens: 10 };
  const priced = { ...free, cost_usd: 2 };
  const known = (...parts: Parameters<typeof addUp>[0]) => addUp(parts).known;
  assert.deepEqual([known(), known(silent), known(unpriced), known(free, unpriced)], ["none", "none", "none", "none"]);
  assert.deepEqual([known(priced, silent), known(priced, unpriced), known({ ...priced, priced_tokens: 4 })], ["some", "some", "some"]);
  assert.deepEqual([known(free), known(priced, free), known({ ...silent, cost_usd: 2 })], ["all", "all", "all"]);
});

test("only zero is shown as zero dollars", () => {
  assert.deepEqual([0, 0.00001, 0.0042, 0.456, 1234.5].map(formatUsd), ["$0.00", "< $0.0001", "$0.0042", "$0.46", "$1,234.50"]);
});
