import assert from "node:assert/strict";
import { test } from "node:test";
import { withCoder } from "../harness/agents.ts";
import { checkAccessibility, open } from "../harness/index.ts";
import { editorControls } from "./page.ts";

const policy = `# Refunds 💸

Read the customer's letter, and sum it up in one line.

## Approval

A manager must approve every refund before it is paid.

## Paying

Record the payment in the <b>ledger</b> on the same day.
`;

const quoting = (quote: string) => ({ source: { file: "policy.md", quote } });
const read = { id: "read", agent: "coder", prompt: "Sum up the letter.", ...quoting("Read the customer's letter, and sum it up") };
const gate = { id: "gate", approve: "Pay it?", ...quoting("A manager must approve every refund") };
const record = { id: "record", run: ["echo", "paid"], ...quoting("Record the payment in the") };
const answer = (value: object) => ({ say: JSON.stringify(value) });

test("a flow is drafted from a dropped document, and a revision is accepted", async (t) => {
  const { page, server } = await open(t, withCoder({
    "Draft a flow": [{ think: "Reading the policy." }, { until: "go" }, answer({ name: "refunds", summary: "Sums up, then asks.", flow: { description: "Refunds.", steps: [read, gate] } })],
    "Stop asking": [answer({ summary: "Removes the approval.", replace: { gate: [] } })],
    "Also pay": [answer({ summary: "Records the payment.", replace: { gate: ["gate", record] } })],
  }));
  const { button, field, node, tab } = editorControls(page);
  await page.goto("/flows?draft=new");
  const dataTransfer = await page.evaluateHandle((text) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "policy.md"));
    return transfer;
  }, policy);
  await page.getByText("Drop a document here").waitFor();
  await checkAccessibility(page);
  await page.getByText("Drop a document here").dispatchEvent("drop", { dataTransfer });
  await button("Draft it").click();
  await page.getByRole("option", { name: /Reading the policy/ }).waitFor();
  await server.write("agent/go", "");

  await node("gate").click();
  assert.equal(await page.locator("mark[aria-current=true]").textContent(), gate.source.quote);
  await page.locator("mark", { hasText: "Read the customer" }).click();
  assert.equal(await node("read").getAttribute("aria-pressed"), "true");
  await page.getByText("1 section that no step covers").waitFor();
  await button("Paying").click();
  assert.match(await page.locator(".flow-uncovered").innerText(), /^## Paying\s+Record the payment in the <b>ledger<\/b>/);
  await checkAccessibility(page);
  await assert.rejects(server.read("flows/refunds.yaml"));
  await button("Save and edit").click();

  await tab("Assistant").click();
  const drafted = await server.read("flows/refunds.yaml");
  const ask = async (request: string) => {
    await field("A question or a change").fill(request);
    await page.keyboard.press("Enter");
  };
  // This is how Safari reports the Enter that confirms a word in an input method editor. The page must leave it alone.
  const confirmWord = (input: Element) => input.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", keyCode: 229, bubbles: true, cancelable: true }));
  assert(await field("A question or a change").evaluate(confirmWord), "the Enter of an input method was handled as Send");
  await ask("Stop asking");
  await page.getByRole("deletion").getByText("approve: Pay it?").waitFor();
  await button("Discard").click();

  await ask("Also pay");
  await page.getByRole("insertion").getByText("id: record").waitFor();
  await page.locator(".notice", { hasText: /record.*command|command.*record/ }).waitFor();
  assert.equal(await server.read("flows/refunds.yaml"), drafted);
  await checkAccessibility(page);
  await Promise.all([page.waitForResponse((response) => response.request().method() === "PUT"), button("Accept").click()]);
  await node("record").waitFor();
  const revised = await server.read("flows/refunds.yaml");
  assert(revised.startsWith(drafted) && revised.includes("id: record"), revised);
  await tab("Source").click();
  await page.getByText("Every section is quoted.").waitFor();
});

test("a proposal is accepted after one's own saves, and is not called accepted after a conflict", async (t) => {
  const source = "steps:\n  - id: first\n    set: a\n";
  const adding = (id: string) => [answer({ summary: `Adds ${id}.`, replace: { first: ["first", { id, set: 1 }] } })];
  const { config, files } = withCoder({ "Add third": adding("third"), "Add second": adding("second") });
  const { page, server, expectError } = await open(t, { config, files: { ...files, "flows/a.yaml": source } });
  const { button, dialog, field, save, tab } = editorControls(page);
  async function ask(request: string) {
    await field("A question or a change").fill(request);
    await page.keyboard.press("Enter");
    await button("Accept").waitFor();
  }
  await page.goto("/flows/a?step=first&panel=assistant");
  await ask("Add second");
  await tab("Edit").click();
  await field("Value").fill("b");
  await save();
  await button("Undo").click();
  await tab("Assistant").click();
  await button("Accept").click();
  await page.getByText("Accepted", { exact: true }).waitFor();
  const accepted = await server.read("flows/a.yaml");
  assert.match(accepted, /set: a.*id: second/s);

  expectError(/409/);
  await ask("Add third");
  await server.write("flows/a.yaml", `# Changed elsewhere.\n${accepted}`);
  await button("Accept").click();
  await button("Close", dialog).click();
  await page.getByText("Unsaved changes").waitFor();
  assert.equal(await page.getByText("Accepted", { exact: true }).count(), 1);
});
