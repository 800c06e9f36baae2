import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { keysOf } from "../../src/flows/forms/keys.ts";
import { clear, writeText } from "../../src/flows/model/changes.ts";
import { diffLines, merge } from "../../src/flows/model/diff.ts";
import { locate } from "../../src/flows/model/faults.ts";
import { piecesOf } from "../../src/flows/model/highlight.ts";
import { type Box, layOut, neighbour } from "../../src/flows/model/layout.ts";
import { progressOf } from "../../src/flows/model/progress.ts";
import { createSession } from "../../src/flows/model/session.ts";
import { placesOf, readFlow } from "../../src/flows/model/tree.ts";
import { random, randomFlow } from "./generate.ts";

const overlap = (a: Box, b: Box) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
const inside = (a: Box, b: Box) => a.x >= b.x && a.y >= b.y && a.x + a.width <= b.x + b.width && a.y + a.height <= b.y + b.height;

test("a layout has every part and place once, with nothing on top of anything else, and the arrow keys reach it all", () => {
  for (let seed = 1; seed <= 30; seed++) {
    const flow = readFlow(randomFlow(random(seed)));
    const { items, frames, width, height } = layOut(flow, true);
    assert.deepEqual(items.flatMap((item) => (item.type === "part" ? item.part : [])), flow.parts);
    assert.deepEqual(items.flatMap((item) => ("place" in item ? item.place : [])), placesOf(flow));
    for (const item of items) {
      assert(inside(item.box, { x: 0, y: 0, width, height }));
      assert.deepEqual(items.filter((other) => overlap(item.box, other.box)), [item], `seed ${seed}`);
      for (const frame of frames) assert(inside(item.box, frame.box) || !overlap(item.box, frame.box) || item.key === frame.key, `seed ${seed}: ${item.key}`);
    }
    const reached = new Set(items.slice(0, 1));
    for (const item of reached) for (const [dx, dy] of [[0, 1], [0, -1], [1, 0], [-1, 0]] as const) reached.add(neighbour(items, item, dx, dy) ?? item);
    assert.equal(reached.size, items.length, `seed ${seed}`);
  }
});

test("nothing follows a step that ends the flow", () => {
  const { items } = layOut(readFlow("steps: [{id: b, branch: [{case: x, steps: [{id: e, end: 1}]}, {case: y, steps: [{id: f, end: 2}]}]}]"), true);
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
    const { required, usual, rare } = keysOf(readFlow(text).parts[index]);
    return [...required, ...usual, ...rare];
  };

  assert.deepEqual(offered("", 0).sort(), wanted(Object.keys(format.properties)));
  for (const { required, propertyNames } of format.$defs.step.oneOf) assert.deepEqual(offered(`steps: [{${required[0]}: x, judge: a}]`, 0).sort(), wanted(propertyNames.enum));
  const routes = ["", "judge: a"].flatMap((judge) => offered(`steps: [{branch: [{}], ${judge}}]`, 1));
  assert.deepEqual([...new Set(routes)].sort(), wanted(Object.keys(format.$defs.route.properties)));
});

test("a fault finds its step and key, in columns of code points", () => {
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
  const shown = (steps: ReturnType<typeof passes>, chosen: [string, number][] = []) => progressOf(flow, steps, new Map(chosen)).steps.get("test")?.path;
  assert.equal(shown(passes("failed", "waiting", "succeeded")), "each[1].mend[1].test");
  assert.equal(shown(passes("failed", "succeeded", "succeeded")), "each[0].mend[1].test");
  assert.equal(shown(passes("succeeded", "succeeded", "succeeded")), "each[2].mend[1].test");
  assert.equal(shown(passes("failed", "waiting"), [["each", 0], ["each[0].mend", 0]]), "each[0].mend[0].test");
  assert.deepEqual(progressOf(flow, passes("failed", "waiting", "failed"), new Map()).passes.get("each"), { path: "each", shown: 1, count: 3, failed: [0, 2] });
});

test("a field that is emptied and typed again keeps its place and comment, and is undone at once", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const text = "steps:\n  - id: a\n    dir: old # Why.\n    run: make\n";
  const session = createSession(text, () => assert.fail("refused"));
  const path = ["steps", 0, "dir"];
  for (const value of ["", "n", "new"]) {
    session.type("dir", value, (flow) => (value ? writeText(flow.text, path, value) : clear(flow.text, path)));
    t.mock.timers.tick(1000);
    assert.equal(session.state.get().flow.text.includes("dir"), value !== "");
  }
  assert.equal(session.settle().text, text.replace("old", "new"));
  session.undo();
  assert.deepEqual([session.settle().text, session.state.get().past], [text, []]);
  session.redo();
  assert.equal(session.settle().text, text.replace("old", "new"));
});

test("a diff gives back both texts, and keeps as many lines as can be kept", () => {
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

test("two edits are combined unless they touch", () => {
  const lines = (letters: string) => [...letters].join("\n") + "\n";
  const merged = (mine: string, theirs: string) => merge(lines("abcde"), lines(mine), lines(theirs))?.replaceAll("\n", "");
  assert.deepEqual([merged("Abcde", "abcdeF"), merged("aXbcde", "abce"), merged("aBcde", "aBcdE")], ["AbcdeF", "aXbce", "aBcdE"]);
  assert.deepEqual([merged("aBcde", "aXcde"), merged("aBcde", "abCde"), merged("abcdeX", "abcdeY")], [undefined, undefined, undefined]);
});

test("overlapping quotes cut a document into pieces that add up to it", () => {
  const pieces = piecesOf("0123456789", [{ start: 2, end: 6 }, { start: 4, end: 10 }]);
  assert.deepEqual(pieces.map(({ text, covering }) => [text, covering.length]), [["01", 0], ["23", 1], ["45", 2], ["6789", 1]]);
});
