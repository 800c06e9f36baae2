import assert from "node:assert/strict";
import { test } from "node:test";
import type { Flow, Run } from "../../src/api/types.ts";
import { callersOf } from "../../src/flows/model/callers.ts";
import { checkAccessibility, open } from "../harness/index.ts";
import { list } from "../harness/runs.ts";
import { editorControls, flowCheckError } from "./page.ts";

const source = `steps:
  - id: count
    run: echo "$HOME" | wc -c
  - id: plain
    run: echo "a b"
  - id: size
    branch:
      - {case: big, if: 1 > 0}
      - {case: small}
  - id: tell
    send: "{{ steps.size.output == 'big' }}"
  - id: data
    set: {a: 1}
`;
const files = { "flows/a.yaml": source };

test("a tab changes nothing, a rename is followed, and Undo does not erase an outside change", async (t) => {
  const { page, server } = await open(t, { files });
  const { button, field, node, save, tab } = editorControls(page);
  await page.goto("/flows/a?step=count");
  await tab("Program").click();
  await page.getByText("This script needs a shell").waitFor();
  await tab("Script").click();
  assert.equal(await field("Command").inputValue(), 'echo "$HOME" | wc -c');
  assert(await button("Undo").isDisabled());

  await node("plain").click();
  await tab("Program").click();
  await button("Change to a program").click();
  await node("size/big").click();
  await field("Name").fill("large");
  await save();
  const saved = source.replace('echo "a b"', "[echo, a b]").replaceAll("big", "large");
  assert.equal(await server.read("flows/a.yaml"), saved);

  await page.getByText("Saved", { exact: true }).waitFor();
  await server.write("flows/a.yaml", saved.replace("wc -c", "wc -l"));
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await node("count").getByText("wc -l").waitFor();
  assert(await button("Undo").isDisabled());
});

test("edits and invalid text outlast another form and a sign-out", async (t) => {
  const { page, server, expectError } = await open(t, { files });
  expectError(/status of 40[19]/);
  expectError(flowCheckError);
  const { button, dialog, field, node, save } = editorControls(page);
  await page.goto("/flows/a?step=data");
  await field("Value").fill("{a: [1");
  await node("tell").click();
  await page.getByText("Unsaved changes").waitFor();
  await page.getByText("data · Value is not valid").waitFor();
  await checkAccessibility(page);
  await field("Message").fill("Mine");

  const sessions = await list<{ id: string }>(server, "/api/tokens");
  for (const { id } of sessions) await server.call("DELETE", `/api/tokens/${id}`);
  await page.keyboard.press("Control+s");
  await page.getByRole("heading", { name: "You are signed out" }).waitFor();
  await server.write("flows/a.yaml", source.replace("wc -c", "wc -l"));
  await page.goto(await server.newSignInLink());
  await page.getByRole("link", { name: "Flows", exact: true }).click();
  await page.getByRole("link", { name: "a", exact: true }).click();
  await node("data").click();
  assert.equal(await field("Value").inputValue(), "{a: [1");
  await button("Discard").click();
  await save();
  await button("Combine both and save").click();
  await dialog.waitFor({ state: "hidden" });
  assert.match(await server.read("flows/a.yaml"), /wc -l.*send: "?Mine/s);
});

test("1.10 typed as text keeps its zero", async (t) => {
  const { page, server } = await open(t, { files: { "flows/a.yaml": "steps: [{id: version, set: 1}]\n" } });
  const { field, save } = editorControls(page);
  await page.goto("/flows/a?step=version");
  await field("Value").fill("1.10");
  await save();
  const draft = { file: "a.yaml", source: await server.read("flows/a.yaml") };
  assert.equal((await server.call<Run>("POST", "/api/runs?wait=true", { draft })).output, "1.10");
});

test("Publish lists the flows that use this one, and can publish them again", async (t) => {
  const sub = (input: string) => `inputs: {type: object, properties: {${input}: {type: string}}}\nsteps: [{id: a, set: ${input}}]\n`;
  const pinned = "steps: [{id: call, use: sub@1}]\n";
  const { page, server } = await open(t, { files: { "flows/sub.yaml": sub("second"), "flows/pinned.yaml": pinned } });
  const { button, dialog, field } = editorControls(page);
  const flows = { sub: sub("first"), middle: "steps: [{id: call, use: sub}]", app: "steps: [{id: call, use: middle}]", pinned };
  for (const [name, source] of Object.entries(flows)) await server.call("POST", "/api/flows", { file: `${name}.yaml`, source });
  await page.goto("/flows/sub");
  await button("Publish").click();
  await dialog.getByText("published with: middle, app.").waitFor();
  await dialog.getByLabel("Publish them again").check();
  await button("Publish", dialog).click();
  await page.getByText("Published app@2").waitFor();
  assert.equal((await server.call<Run>("POST", "/api/runs?wait=true", { flow: "app" })).output, "second");
  assert.equal((await server.call<Flow>("GET", "/api/flows/pinned")).version, 1);

  await page.goto("/flows/pinned?step=call");
  await field("first").waitFor();
  assert.equal(await field("second").count(), 0);
});

test("a caller comes after every caller that it uses", () => {
  const library = [{ name: "top", uses: ["sub", "middle"] }, { name: "middle", uses: ["sub"] }, { name: "other" }, { name: "zenith", uses: ["sub", "top"] }];
  assert.deepEqual(callersOf(library, "sub"), ["middle", "top", "zenith"]);
});

test("the list knows a draft by its name key and names ignored files, an edited step loses its result, and a conflict stops Publish aloud", async (t) => {
  const text = "name: greeting\nsteps: [{id: one, set: a}, {id: two, set: b}]\n";
  const { page, server, expectError } = await open(t, { files: { "flows/hello.yaml": text, "flows/short.yml": text, "flows/My Flow.yaml": text, "flows/notes.txt": "" } });
  const { button, dialog, field, node, tab } = editorControls(page);
  await server.call("POST", "/api/flows", { file: "hello.yaml", source: text });
  await page.goto("/flows");
  await page.getByRole("row", { name: /hello published as greeting.*1/ }).waitFor();
  await page.getByText("flows/short.yml: its name must end in .yaml").waitFor();
  assert.deepEqual(await page.locator(".notice code").allInnerTexts(), ["flows/My Flow.yaml", "flows/short.yml"]);

  await page.goto("/flows/hello?panel=test");
  await button("Run a test").click();
  const succeeded = (step: string) => node(step).getByRole("img", { name: "Succeeded" });
  await succeeded("two").waitFor();
  await node("two").click();
  await tab("Edit").click();
  await field("Value").fill("c");
  await tab("Test").click();
  await node("two").getByText("c", { exact: true }).waitFor();
  await succeeded("one").waitFor();
  assert.equal(await succeeded("two").count(), 0);

  expectError(/409/);
  await server.write("flows/hello.yaml", `# Changed elsewhere.\n${text}`);
  await button("Publish").click();
  await button("Publish", dialog).click();
  await page.locator(".toast", { hasText: "Nothing was published" }).waitFor();
  assert.equal((await server.call<Flow>("GET", "/api/flows/greeting")).version, 1);
});
