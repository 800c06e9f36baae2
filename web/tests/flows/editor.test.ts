import assert from "node:assert/strict";
import { test } from "node:test";
import type { Flow, Run } from "../../src/api/types.ts";
import { addStep, writeText } from "../../src/flows/model/changes.ts";
import { readFlow } from "../../src/flows/model/tree.ts";
import { checkAccessibility, open, testInBothBrowsers } from "../harness/index.ts";
import { Server } from "../harness/server.ts";
import { trickyStrings } from "./generate.ts";
import { drag, editorControls, flowCheckError } from "./page.ts";

testInBothBrowsers("a branching flow with an approval is built by mouse, run, approved and published", async (t) => {
  const { page, server, expectError } = await open(t);
  expectError(flowCheckError);
  const { add, button, checked, dialog, field, node, tab } = editorControls(page);
  await page.getByRole("link", { name: "Flows", exact: true }).click();
  await button("New flow").click();
  await field("Name").fill("refund");
  await button("Create").click();

  await button("Add to Inputs").click();
  await field("Inputs 1: name").fill("amount");
  await field("Inputs 1: name").blur();
  await page.getByRole("combobox", { name: "amount: type" }).selectOption("Number");
  await page.getByRole("checkbox", { name: "Required" }).check();

  await add("at the start", "Branch");
  await node("branch/first").getByRole("img", { name: "1 fault" }).waitFor();
  await node("branch/first").click();
  await field("Name").fill("large");
  await field("Condition").fill("input.amount > 100");
  await add("at the start of large", "Approval");
  await page.keyboard.insertText("Refund {{ input.amount }}?");
  await add("after branch", "Value");
  await page.keyboard.insertText("Refunded by route {{ steps.branch.output }}");
  await node("branch").click();
  await field("Id").fill("size");
  await tab("Test").click();
  await checked("No faults");

  await page.getByRole("spinbutton", { name: "amount" }).fill("250");
  await button("Run a test").click();
  await node("approve").getByRole("img", { name: "Waiting" }).waitFor();
  await page.getByRole("group", { name: "Approval" }).getByText("Refund 250?").waitFor();
  await checkAccessibility(page);
  await button("Approve").click();
  await page.getByText("Refunded by route large").waitFor();
  await node("value").getByRole("img", { name: "Succeeded" }).waitFor();
  assert.deepEqual(await Promise.all(["size/large", "size/otherwise"].map((key) => node(key).getAttribute("data-reached"))), ["true", "false"]);

  await button("Publish").click();
  await button("Publish", dialog).click();
  await page.getByText("Published refund@1").waitFor();
  const text = `inputs:
  type: object
  properties:
    amount:
      type: number
  required: [amount]
steps:
  - id: size
    branch:
      - case: large
        if: "input.amount > 100"
        steps:
          - id: approve
            approve: "Refund {{ input.amount }}?"
      - case: otherwise
        steps: []
  - id: value
    set: "Refunded by route {{ steps.size.output }}"
`;
  assert.deepEqual([await server.read("flows/refund.yaml"), (await server.call<Flow>("GET", "/api/flows/refund")).source], [text, text]);
});

const notes = `# Kept as it is.
description:   Takes notes.

steps:
  # Why first.
  - {id: first, set: 1}
  - id: second # Why second.
    send: Hello
  - id: both
    parallel:
      left: [{id: a, set: 2}]
      right:
        - {id: b, set: 3}
`;

test("a save conflict is explained, and neither version is lost", async (t) => {
  const { page, server, expectError } = await open(t, { files: { "flows/notes.yaml": notes } });
  expectError(/status of 409 .*\/api\/drafts\/notes/);
  const { button, dialog, field, node, save } = editorControls(page);
  await server.write("flows/notes.yaml", notes.replace("Hello", "Old"));
  await page.goto("/flows/notes?step=second");
  await node("second").getByText("Old").waitFor();
  await server.write("flows/notes.yaml", notes);
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await node("second").getByText("Hello").click();
  await field("Message").fill("Mine");

  const asked = new Promise<string>((resolve) => page.once("dialog", (question) => void question.dismiss().then(() => resolve(question.message()))));
  await page.getByRole("link", { name: "Runs", exact: true }).click();
  assert.match(await asked, /unsaved changes/);

  const theirs = notes.replace("Takes notes.", "Theirs.");
  await server.write("flows/notes.yaml", theirs);
  await save();
  await dialog.getByRole("insertion").getByText("Theirs.").waitFor();
  assert.equal(await server.read("flows/notes.yaml"), theirs);
  await checkAccessibility(page);
  await button("Combine both and save").click();
  await dialog.waitFor({ state: "hidden" });
  assert.equal(await server.read("flows/notes.yaml"), theirs.replace("Hello", "Mine"));

  await field("Message").fill("Mine again");
  await server.write("flows/notes.yaml", theirs.replace("Hello", "Theirs again"));
  await save();
  await dialog.getByText("cannot be combined").waitFor();
  await button("Take theirs").click();
  await node("second").getByText("Theirs again").waitFor();
  await button("Undo").click();
  await node("second").getByText("Mine again").waitFor();
});

test("steps and lanes move by mouse and by keyboard, and the YAML view is the same text", async (t) => {
  const { page, server, expectError } = await open(t, { files: { "flows/notes.yaml": notes } });
  expectError(flowCheckError);
  const { button, checked, field, node, save, tab } = editorControls(page);
  const order = () => page.locator(".flow-node strong").allTextContents();
  await page.goto("/flows/notes");

  const top = async () => (await node("first").boundingBox())?.y ?? NaN;
  await button("Zoom in").click();
  const before = await top();
  await page.mouse.move(210, 400);
  await page.mouse.down();
  await page.mouse.move(210, 380);
  await page.mouse.up();
  assert.equal(Math.round(before - (await top())), 20);
  await button("Fit to the window").click();
  assert(await page.locator(".flow-scroller").evaluate((view) => view.scrollHeight === view.clientHeight));

  await drag(page, node("first"), button("Add a step after b"));
  await drag(page, node("both/right"), node("both/left"));
  assert.deepEqual(await order(), ["second", "both", "right", "b", "first", "left", "a"]);
  await save();
  const moved = "      right:\n        - {id: b, set: 3}\n        # Why first.\n        - {id: first, set: 1}\n      left: [{id: a, set: 2}]\n";
  assert.equal(await server.read("flows/notes.yaml"), notes.replace(/ {2}# Why first.\n.*\n/, "").replace(/ {6}left:.*/s, moved));

  await node("second").focus();
  for (const key of ["Alt+ArrowDown", "Alt+ArrowDown", "ArrowUp", "ArrowUp", "Delete"]) await page.keyboard.press(key);
  assert.deepEqual(await order(), ["both", "right", "second", "first", "left", "a"]);
  for (let i = 0; i < 5; i++) await page.keyboard.press("Control+z");
  await tab("YAML").click();
  assert.equal(await field("The flow’s YAML").inputValue(), notes);

  await field("The flow’s YAML").fill(notes.replace("Hello", '"{{ steps.b.output }}"'));
  await checked("1 fault");
  await checkAccessibility(page);
  await tab("Canvas").click();
  await node("second").getByRole("img", { name: "1 fault" }).click();
  assert.equal(await field("Message").getAttribute("aria-invalid"), "true");
  await button("Move to…").click();
  await button("Move it after both").click();
  await checked("No faults");
  await page.getByText("More options").click();
  await checkAccessibility(page);
});

test("a flow from the library is used, its versions compared, and both deleted, on a phone", async (t) => {
  const { page, server, expectError } = await open(t, { files: { "flows/main.yaml": "steps: []\n" }, browser: { viewport: { width: 390, height: 780 }, hasTouch: true } });
  expectError(flowCheckError);
  const { add, button, checked, dialog, field, save, tab } = editorControls(page);
  const double = "description: Doubles.\ninputs: {type: object, required: [n], properties: {n: {type: integer}}}\nsteps: [{id: twice, set: '{{ input.n * 2 }}'}]\n";
  for (const source of [double.replace("* 2", "* 3"), double]) await server.call("POST", "/api/flows", { file: "double.yaml", source });

  await page.goto("/flows");
  await page.getByRole("link", { name: "double" }).waitFor();
  await checkAccessibility(page);
  await page.getByRole("link", { name: "main", exact: true }).click();
  await add("at the start", "double");
  await field("n").fill("21");
  await save();
  await checked("No faults");
  assert.equal(await server.read("flows/main.yaml"), "steps:\n  - id: double\n    use: double\n    with:\n      n: 21\n");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
  await button("Actions").click();
  await page.getByRole("menuitem", { name: "Delete…" }).click();
  await button("Delete", dialog).click();

  await page.getByRole("link", { name: "double" }).click();
  await assert.rejects(server.read("flows/main.yaml"));
  await tab("Versions").click();
  await page.getByRole("deletion").getByText("input.n * 3").waitFor();
  await checkAccessibility(page);
  await button("Actions").click();
  await page.getByRole("menuitem", { name: "Withdraw…" }).click();
  await button("Withdraw", dialog).click();
  await page.getByText("No flows yet").waitFor();
});

test("a run's graph shows one pass of a loop at a time", async (t) => {
  const { page, server } = await open(t);
  const { button, field, node } = editorControls(page);
  const source = "steps: [{id: each, for: [a, b, c], on_item_error: continue, steps: [{id: test, run: [test, '{{ item }}', '!=', b]}, {id: tell, send: Fine}]}]";
  const run = await server.call<Run>("POST", "/api/runs?wait=true", { draft: { file: "loop.yaml", source } });
  await page.goto(`/runs/${run.id}`);
  await node("test").getByRole("img", { name: "Failed" }).waitFor();
  assert.deepEqual([await field("Pass of each").inputValue(), await node("tell").getAttribute("data-reached")], ["2", "false"]);
  await button("Next pass").click();
  await node("tell").getByRole("img", { name: "Succeeded" }).click();
  await page.getByRole("heading", { name: "each[2].tell" }).waitFor();
});

test("the server reads every text as the forms wrote it", async (t) => {
  const server = await Server.start();
  t.after(() => server.remove());
  let text = "steps:\n  - {id: inline, set: {list: []}}\n";
  text = addStep(readFlow(text), { block: readFlow(text).body, index: 1 }, "set").text;
  for (const [i, value] of trickyStrings.entries()) {
    text = writeText(text, ["steps", 1, "set", i], value);
    if (!value.includes("\n")) text = writeText(text, ["steps", 0, "set", "list", i], value);
  }
  text += "output: '{{ [steps.inline.output.list, steps.value.output] }}'\n";
  const { output } = await server.call<Run>("POST", "/api/runs?wait=true", { draft: { file: "texts.yaml", source: text } });
  assert.deepEqual(output, [trickyStrings.filter((value) => !value.includes("\n")), trickyStrings]);
});
