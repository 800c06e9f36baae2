import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { keysOf } from "../../src/flows/forms/keys.ts";
import { clear, writeText } from "../../src/flows/model/changes.ts";
import { diffLines, merge } from "../../src/flows/model/diff.ts";
import { locate } from "../../src/flows/model/faults.ts";
import { splitByRanges } from "../../src/flows/model/highlight.ts";
import { type Box, computeLayout, nearestItem } from "../../src/flows/model/layout.ts";
import { computeProgress } from "../../src/flows/model/progress.ts";
import { createEditorSession } from "../../src/flows/model/session.ts";
import { insertPositions, readFlow } from "../../src/flows/model/tree.ts";
import { random, randomFlow } from "./generate.ts";

const overlap = (a: Box, b: Box) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const inside = (a: Box, b: Box) => a.x >= b.x && a.y >= b.y && a.x + a.width <= b.x + b.width && a.y + a.height <= b.y + b.height;

test("a layout has every part and slot once, without overlaps, and the arrow keys reach every item", () => {
  for (let seed = 1; seed <= 30; seed++) {
    const flow = readFlow(randomFlow(random(seed)));
    const { items, frames, width, height } = computeLayout(flow, true);
    assert.deepEqual(items.flatMap((item) => (item.type === "part" ? item.part : [])), flow.parts);
    assert.deepEqual(items.flatMap((item) => ("place" in item ? item.place : [])), insertPositions(flow));
    for (const item of items) {
      assert(inside(item.box, { x: 0, y: 0, width, height }));
      assert.deepEqual(items.filter((other) => overlap(item.box, other.box)), [item], `seed ${seed}`);
      for (const frame of frames) assert(inside(item.box, frame.box) || !overlap(item.box, frame.box) || item.key === frame.key, `seed ${seed}: ${item.key}`);
    }
    const reached = new Set(items.slice(0, 1));
    for (const item of reached) for (const [dx, dy] of [[0, 1], [0, -1], [1, 0], [-1, 0]] as const) reached.add(nearestItem(items, item, dx, dy) ?? item);
    assert.equal(reached.size, items.length, `seed ${seed}`);
  }
});

test("nothing follows a step that ends the flow", () => {
  const { items } = computeLayout(readFlow("steps: [{id: b, branch: [{case: x, steps: [{id: e, end: 1}]}, {case: y, steps: [{id: f, end: 2}]}]}]"), true);
  assert.deepEqual(items.map((item) => item.key), ["^start", ">^start", "b", "b/x", ">b/x", "e", "b/y", ">b/y", "f", ">^finally"]);
});

test("the forms have every key of the format", () => {
  interface Definition {
    properties: object;
    oneOf: { required: string[]; propertyNames: { enum: string[] } }[];
  }
  const format = JSON.parse(readFileSync(new URL("../../../internal/core/flow/format.schema.json", import.meta.url), "utf8")) as Definition & { $defs: Record<"step" | "route", Definition> };
  const onCanvas = ["steps", "finally", "branch", "parallel"];
  const wanted = (keys: string[]) => keys.filter((key) => !onCanvas.includes(key)).sort();
  const offered = (text: string, index: number) => {
    const { required, common, advanced } = keysOf(readFlow(text).parts[index]);
    return [...required, ...common, ...advanced];
  };

  assert.deepEqual(offered("", 0).sort(), wanted(Object.keys(format.properties)));
  for (const { required, propertyNames } of format.$defs.step.oneOf) assert.deepEqual(offered(`steps: [{${required[0]}: x, judge: a}]`, 0).sort(), wanted(propertyNames.enum));
  const routes = ["", "judge: a"].flatMap((judge) => offered(`steps: [{branch: [{}], ${judge}}]`, 1));
  assert.deepEqual([...new Set(routes)].sort(), wanted(Object.keys(format.$defs.route.properties)));
});

test("a fault is mapped to its step and key, with columns counted in code points", () => {
  const flow = readFlow('steps:\n  - id: b\n    branch:\n      - {case: "😀😀😀😀😀", if: x, steps: [{id: s, send: y}]}\nlimit: 1\n');
  const at = (place: string) => {
    const { owner, field } = locate(flow, { location: `C:/flows/a.yaml:${place}` });
    return [owner, ...field];
  };
  assert.deepEqual(["2:5", "2:9", "4:25", "4:55", "5:1"].map(at), [["b"], ["b", "id"], ["b/😀😀😀😀😀", "if"], ["s", "send"], ["", "limit"]]);
});

test("a loop shows the pass that needs a person, else one that failed, else the last", () => {
  const flow = readFlow("steps: [{id: each, for: x, steps: [{id: mend, until: y, steps: [{id: test, run: z, on_error: continue}]}, {id: gate, approve: q}]}]");
  const passes = (...gates: string[]) => [
    { path: "each", status: "running" },
    ...gates.flatMap((gate, i) => [["mend", "succeeded"], ["mend[0].test", "failed"], ["mend[1].test", "succeeded"], ["gate", gate]].map(([path, status = ""]) => ({ path: `each[${i}].${path}`, status }))),
  ];
  const shown = (steps: ReturnType<typeof passes>, chosen: [string, number][] = []) => computeProgress(flow, steps, new Map(chosen)).steps.get("test")?.path;
  assert.equal(shown(passes("failed", "waiting", "succeeded")), "each[1].mend[1].test");
  assert.equal(shown(passes("failed", "succeeded", "succeeded")), "each[0].mend[1].test");
  assert.equal(shown(passes("succeeded", "succeeded", "succeeded")), "each[2].mend[1].test");
  assert.equal(shown(passes("failed", "waiting"), [["each", 0], ["each[0].mend", 0]]), "each[0].mend[0].test");
  assert.deepEqual(computeProgress(flow, passes("failed", "waiting", "failed"), new Map()).passes.get("each"), { path: "each", shown: 1, count: 3, failed: [0, 2] });
});

test("a field that is emptied and typed again keeps its place and comment, and is undone at once", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const text = "steps:\n  - id: a\n    dir: old # Why.\n    run: make\n";
  const session = createEditorSession(text, () => assert.fail("refused"));
  const path = ["steps", 0, "dir"];
  for (const value of ["", "n", "new"]) {
    session.type("dir", value, (flow) => (value ? writeText(flow.text, path, value) : clear(flow.text, path)));
    t.mock.timers.tick(1000);
    assert.equal(session.state.get().flow.text.includes("dir"), value !== "");
  }
  assert.equal(session.applyTyping().text, text.replace("old", "new"));
  session.undo();
  assert.deepEqual([session.applyTyping().text, session.state.get().past], [text, []]);
  session.redo();
  assert.equal(session.applyTyping().text, text.replace("old", "new"));
});

test("a diff reproduces both texts and is minimal", () => {
  const r = random(1);
  const lines = () => Array.from({ length: r.below(9) }, () => r.pick(["a\n", "b\n", "c\n"]));
  const longest = (a: string[], b: string[]): number => (a[0] && b[0] ? (a[0] === b[0] ? 1 + longest(a.slice(1), b.slice(1)) : Math.max(longest(a.slice(1), b), longest(a, b.slice(1)))) : 0);
  for (let round = 0; round < 300; round++) {
    const [before, after] = [lines(), lines()];
    const diff = diffLines(before.join(""), after.join(""));
    const without = (change: string) => diff.filter((line) => line.change !== change).map((line) => line.text + "\n");
    assert.deepEqual([without("added"), without("removed")], [before, after]);
    assert.equal(diff.filter((line) => line.change === "same").length, longest(before, after));
  }
});

test("a diff numbers its lines, and shows texts with too many changes as replaced", () => {
  assert.deepEqual(diffLines("a\nb\nc\n", "x\ny\na\nc\n").map(({ change, number }) => `${change} ${number}`), ["added 1", "added 2", "same 3", "removed 2", "same 4"]);
  const diff = diffLines("a\n".repeat(1500) + "end\n", "b\n".repeat(1500) + "end\n");
  assert.deepEqual([diff.length, diff[1500], diff.at(-1)], [3002, { change: "removed", text: "end", number: 1501 }, { change: "added", text: "end", number: 1501 }]);
});

test("two edits are merged unless they overlap or are adjacent", () => {
  const lines = (letters: string) => [...letters].join("\n") + "\n";
  const merged = (mine: string, theirs: string) => merge(lines("abcde"), lines(mine), lines(theirs))?.replaceAll("\n", "");
  assert.deepEqual([merged("Abcde", "abcdeF"), merged("aXbcde", "abce"), merged("aBcde", "aBcdE")], ["AbcdeF", "aXbce", "aBcdE"]);
  assert.deepEqual([merged("aBcde", "aXcde"), merged("aBcde", "abCde"), merged("abcdeX", "abcdeY")], [undefined, undefined, undefined]);
});

test("overlapping quotes split a document into pieces that cover all of it", () => {
  const pieces = splitByRanges("0123456789", [{ start: 2, end: 6 }, { start: 4, end: 10 }]);
  assert.deepEqual(pieces.map(({ text, covering }) => [text, covering.length]), [["01", 0], ["23", 1], ["45", 2], ["6789", 1]]);
});
