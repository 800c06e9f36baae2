import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parse as parseYaml } from "yaml";
import { addArm, addStep, canMove, clear, moveArm, moveByOne, moveStep, removePart, setJudge, writeText, writeYaml } from "../../src/flows/model/changes.ts";
import { toProgram, toScript } from "../../src/flows/model/command.ts";
import { followField, renameArm, renameStep } from "../../src/flows/model/rename.ts";
import { blocksOf, insertPositions, kinds, partAt, readFlow } from "../../src/flows/model/tree.ts";
import type { Block, Flow, Part, Step } from "../../src/flows/model/tree.ts";
import { dataAt, parse, startsWith } from "../../src/flows/yaml/document.ts";
import { renameKey } from "../../src/flows/yaml/edit.ts";
import { UneditableError } from "../../src/flows/yaml/entries.ts";
import { readYaml } from "../../src/flows/yaml/values.ts";
import { random, randomFlow, trickyStrings } from "./generate.ts";
import type { Random } from "./generate.ts";

const stepsOf = (flow: Flow) => flow.parts.filter((part) => part.type === "step");
const stepById = (flow: Flow, id: string) => stepsOf(flow).find((step) => step.name === id) ?? assert.fail(`no step ${id}`);
const within = (flow: Flow, part: Part) => flow.parts.filter((each) => startsWith(each.path, part.path));
const ownFields = (step: Step) => [...step.fields].filter(([key]) => !["branch", "parallel", "steps", "finally"].includes(key));

/** Returns the ids of a flow's steps, in a string that shows their order and nesting. */
function outline(flow: Flow, without?: Part): string {
  const show = (block: Block): string => block.steps.flatMap((step) => (step.key === without?.key ? [] : `${step.name}(${blocksOf(step).map(show).join("|")})`)).join();
  return [flow.body, flow.cleanup].map(show).join(";");
}

interface EditResult {
  text: string;
  /** The steps whose own lines may change. */
  touched: (Part | undefined)[];
  /** The parts that were removed, and whose comments may be removed with them. */
  removed?: Part[];
}

const owner = (flow: Flow, block: Block) => partAt(flow, block.path.at(-2) === "parallel" ? block.path : block.path.slice(0, -1));
const parentOf = (flow: Flow, part: Part) => partAt(flow, part.path.slice(0, -1));

const edits: Record<string, (flow: Flow, r: Random) => EditResult | undefined> = {
  add(flow, r) {
    const [place, kind] = [r.pick(insertPositions(flow)), r.pick(kinds)];
    const { text, select = [] } = addStep(flow, place, kind, "echo");
    const after = readFlow(text);
    const added = partAt(after, select);
    assert.deepEqual([added?.type === "step" && added.kind, added?.path], [kind, [...place.block.path, place.index]]);
    assert.equal(outline(after, added), outline(flow));
    return { text, touched: [owner(flow, place.block)] };
  },
  remove(flow, r) {
    const part = r.pick(flow.parts);
    const { text } = removePart(flow, part);
    const removed = within(flow, part);
    assert.deepEqual(stepsOf(readFlow(text)).map((step) => step.name), stepsOf(flow).filter((step) => !removed.includes(step)).map((step) => step.name));
    return { text, touched: [parentOf(flow, part)], removed };
  },
  move(flow, r) {
    const [step, place] = [r.pick(stepsOf(flow)), r.pick(insertPositions(flow))];
    if (!canMove(step, place)) return undefined;
    const { text, select = [] } = moveStep(flow, step, place);
    const after = readFlow(text);
    const moved = stepById(after, step.name);
    assert.deepEqual([moved.path, moved.fields], [select, step.fields]);
    assert.equal(outline(after, moved), outline(flow, step));
    assert.equal(parentOf(after, moved)?.key, owner(flow, place.block)?.key);
    assert.equal(dataAt(parse(text).data, [...select.slice(0, -1), Number(select.at(-1)) + 1, "id"]), place.block.steps[place.index]?.name);
    return { text, touched: [parentOf(flow, step), owner(flow, place.block)] };
  },
  arms(flow, r) {
    const step = r.pick(stepsOf(flow));
    if (step.arms.length < 2) return undefined;
    const names = (text: string) => stepById(readFlow(text), step.name).arms.map((arm) => arm.name);
    const [arm, index] = [r.pick(step.arms), r.below(step.arms.length)];
    if (r.chance(0.3)) {
      const { text } = addArm(flow, step);
      assert.equal(new Set(names(text)).size, step.arms.length + 1);
      return { text, touched: [step] };
    }
    const renames = r.chance(0.3) && arm.type === "lane";
    const name = `lane: ${String(r.below(1e6))}`;
    const text = renames ? renameKey(flow.text, arm.path, name) : moveArm(flow, arm, index).text;
    const before = names(flow.text);
    assert.deepEqual(names(text), renames ? before.with(step.arms.indexOf(arm), name) : before.filter((each) => each !== arm.name).toSpliced(index, 0, arm.name));
    return { text, touched: [step] };
  },
  write(flow, r) {
    const [step, key, value] = [r.pick(stepsOf(flow)), r.pick([["description"], ["prompt"], ["dir"], ["env", "A"], ["source", "quote"]]), r.pick(trickyStrings)];
    const text = writeText(flow.text, [...step.path, ...key], value);
    assert.equal([...step.path, ...key].reduce<unknown>((data, key) => Reflect.get(Object(data) as object, key), parseYaml(text)), value);
    return { text, touched: [step] };
  },
  writeYaml(flow, r) {
    const step = r.pick(stepsOf(flow));
    const yaml = r.pick(["{type: object}", "type: array\nitems:\n  - a\n  - b", "[1,\n  2]", "|\n  one\n  two", "5", "a, b"]);
    // The form shows the comments inside the value. Act like a user who keeps them.
    const shown = readYaml(flow.text, [...step.path, "schema"]).match(/#.*/g) ?? [];
    if (shown.length > 0 && yaml.startsWith("|")) return undefined;
    const text = writeYaml(flow.text, [...step.path, "schema"], [...shown, yaml].join("\n"));
    assert.deepEqual(parseYaml(readYaml(text, [...step.path, "schema"]).replace(/#.*/g, "") + "\n"), parseYaml(yaml + "\n"));
    return { text, touched: [step] };
  },
  clear(flow, r) {
    const [step, key] = [r.pick(stepsOf(flow)), r.pick([["description"], ["prompt"], ["retry"], ["env"], ["env", "A"], ["schema"]])];
    const text = clear(flow.text, [...step.path, ...key]);
    assert.equal(dataAt(parse(text).data, [...step.path, ...key]), undefined);
    return { text, touched: [step] };
  },
};

test("comments and untouched text survive every kind of edit", () => {
  const editCounts = new Map<string, number>();
  for (let seed = 1; seed <= 30; seed++) {
    const r = random(seed);
    let flow = readFlow(randomFlow(r));
    assert.equal(flow.error, undefined, flow.text);
    for (let round = 0; round < 10 && stepsOf(flow).length > 0; round++) {
      const [name, edit] = r.pick(Object.entries(edits));
      try {
        const outcome = edit(flow, r);
        if (!outcome) continue;
        editCounts.set(name, (editCounts.get(name) ?? 0) + 1);
        flow = assertPreserved(flow, outcome);
      } catch (cause) {
        throw new Error(`seed ${String(seed)}, ${name} on:\n${flow.text}`, { cause });
      }
    }
  }
  assert.deepEqual([...editCounts.keys()].sort(), Object.keys(edits).sort());
});

// Asserts that comments and untouched steps survived an edit. Each generated comment names the step or route that owns
// it.
function assertPreserved(before: Flow, { text, touched, removed = [] }: EditResult): Flow {
  const after = readFlow(text);
  const comments = (text: string) => [...text.matchAll(/# note \d+ on (\w+)/g)];
  const kept = (text: string) => comments(text).filter(([, on]) => !removed.some((part) => part.name === on)).map(([comment]) => comment).sort();
  assert.deepEqual(kept(text), kept(before.text), text);

  const changed = (step: Step) => touched.some((part) => part && startsWith(part.path, step.path));
  for (const step of stepsOf(before).filter((step) => !removed.includes(step))) {
    const now = stepById(after, step.name);
    if (!touched.includes(step)) assert.deepEqual(ownFields(now), ownFields(step));
    // A moved step may have a different indentation, and a step that left a [] list may be on its own lines.
    const written = (text: string, { path }: Step) => readYaml(text, path).replace(/^ +/gm, "");
    if (!changed(step)) assert.equal(written(text, now), written(before.text, step), text);
  }
  const top = (text: string) => text.slice(0, text.indexOf("\nsteps:"));
  assert.equal(top(text), top(before.text));
  return after;
}

const review = readFileSync(new URL("../../../examples/review.yaml", import.meta.url), "utf8");

test("an edit changes only its own characters", () => {
  const flow = readFlow(review);
  const at = (id: string, ...keys: (string | number)[]) => [...stepById(flow, id).path, ...keys];
  assert.equal(writeText(review, at("verdict", "timeout"), "5m"), review.replace("timeout: 10m", "timeout: 5m"));
  assert.equal(writeText(review, at("diff", "run", 1), "log, show"), review.replace("[git, diff,", '[git, "log, show",'));
  assert.equal(writeText(review, at("nothing", "description"), "Stop"), review.replace("{id: nothing,", "{id: nothing, description: Stop,"));
  assert.equal(clear(review, at("verdict", "retry")), review.replace("          retry: 2\n", ""));
  assert.equal(clear(review, at("tidy", "env", "FOLDER")), review.replace(/ {4}env: .*scratch.output \?\?.*\n/, ""));
  assert.equal(writeYaml(review, at("verdict", "schema"), readYaml(review, at("verdict", "schema"))), review);
  assert.equal(writeYaml(review, ["inputs"], readYaml(review, ["inputs"])), review);
});

test("adding a step and deleting it, or moving one there and back, gives the same bytes", () => {
  const flow = readFlow(review);
  for (const place of insertPositions(flow).filter(({ block }) => block.steps.length > 0)) {
    const { text, select = [] } = addStep(flow, place, "approve");
    const added = readFlow(text);
    assert.equal(removePart(added, partAt(added, select) ?? assert.fail()).text, review);
  }
  const shifted = (text: string, by: -1 | 1) => moveByOne(readFlow(text), stepById(readFlow(text), "checks"), by)?.().text ?? assert.fail();
  assert.notEqual(shifted(review, -1), review);
  assert.equal(shifted(shifted(review, -1), 1), review);
});

test("a moved step keeps the comment above it", () => {
  const flow = readFlow("steps:\n  - {id: a, set: 1}\n  # Why b.\n  - id: b # Two.\n    set: 2\n  - {id: c, for: x, steps: []}\n");
  const text = moveByOne(flow, stepById(flow, "b"), 1)?.().text;
  assert.equal(text, "steps:\n  - {id: a, set: 1}\n  - id: c\n    for: x\n    steps:\n      # Why b.\n      - id: b # Two.\n        set: 2\n");
});

test("renaming a step updates expressions and sessions, but not plain text", () => {
  const text = (id: string) => `steps:
  - id: loop
    until: steps.${id}.status == "succeeded" && steps.fixer.output
    steps:
      - {id: ${id}, session: ${id}, prompt: "See steps.fix, {{ previous.${id}.output }} {{ input.steps.fix }} {{ steps['${id}'] }}"} # steps.fix
`;
  assert.equal(renameStep(text("fix"), ["steps", 0, "steps", 0], "mend"), text("mend"));
});

test("comparisons follow a renamed route, and references follow a renamed lane or input", () => {
  const text = (route: string, lane: string, input: string) => `steps:
  - {id: size, branch: [{case: ${route}, if: input.${input} > input.numb}, {case: small}]}
  - {id: both, parallel: {${lane}: [], right: []}}
  - id: gate
    branch:
      - case: big
        if: steps.size.output == "${route}" || '${route}' != previous.size?.output || steps.other.output == "big" || steps.size.status == "big"
      - {case: b, if: "steps['size'].output not in ['small', '${route}'] && 'input.n' != steps.both.output.${lane}.left"}
output: big input.n {{ input["${input}"] }} {{ item.input.n }} {{ let input = {}; input.n }}
`;
  const old = text("big", "left", "n");
  const arm = (id: string) => stepById(readFlow(old), id).arms[0] ?? assert.fail();
  assert.equal(renameArm(old, arm("size"), "large"), text("large", "left", "n"));
  assert.equal(renameArm(old, arm("both"), "west"), text("big", "west", "n"));
  assert.equal(followField(old, ["input"], "n", "count"), text("big", "left", "count"));

  const condition = (flow: string) => dataAt(parse(flow).data, ["steps", 2, "branch", 1, "if"]);
  assert.equal(condition(renameArm(old, arm("size"), `it's "big"`)), String.raw`steps['size'].output not in ['small', 'it\'s "big"'] && 'input.n' != steps.both.output.left.left`);
  assert.equal(condition(renameArm(old, arm("both"), "far left")), `steps['size'].output not in ['small', 'big'] && 'input.n' != steps.both.output["far left"].left`);
});

test("only a script that needs no shell becomes a program", () => {
  for (const script of ['echo "$HOME" | wc -c', "ls *.txt", "A=1 make", "a\nb", "a > b", "echo ~"]) assert.equal(toProgram(script), undefined, script);
  assert.deepEqual(toProgram(`git commit --message="a b" '$x' {{ input.a }}`), ["git", "commit", "--message=a b", "$x", "{{ input.a }}"]);
  assert.equal(toScript(["printf", "", "it's"]), String.raw`printf '' 'it'\''s'`);
});

test("a judge turns each if into a when, and back", () => {
  const judged = setJudge(readFlow(review), stepById(readFlow(review), "route"), "coder");
  assert.match(judged, /judge: coder\n {4}branch:\n {6}- case: risky\n {8}when: steps/);
  assert.equal(setJudge(readFlow(judged), stepById(readFlow(judged), "route"), ""), review);
});

test("an empty file, JSON and a file with no last line end can be edited", () => {
  for (const text of ["", "# Only a comment", '{\n  "name": "a", # kept\n  "steps": []\n}', "steps:"]) {
    const flow = readFlow(text);
    const edited = addStep(flow, { block: flow.body, index: 0 }, "send").text;
    assert.equal(outline(readFlow(edited)), "send();");
    assert.equal(edited.includes("#"), text.includes("#"));
  }
});

test("what comes from an alias is drawn, and an edit that would break it is refused", () => {
  const flow = readFlow("steps:\n  - &base {id: a, run: make, env: &env {A: b}}\n  - {<<: *base, id: b, env: *env}\n");
  assert.equal(stepById(flow, "b").kind, "run");
  assert.throws(() => removePart(flow, stepById(flow, "a")), UneditableError);
  assert.throws(() => writeText(flow.text, ["steps", 1, "env", "B"], "c"), UneditableError);
  assert.equal(writeText(flow.text, ["steps", 0, "env", "A"], "c"), flow.text.replace("A: b", "A: c"));
});

test("an item in brackets is quoted if the server would take it for a mistyped list", () => {
  for (const value of ["a;b", "a|b", "甲，乙", "甲、乙", "甲；乙"]) assert.equal(writeText("by: []\n", ["by", 0], value), `by: ["${value}"]\n`);
});
