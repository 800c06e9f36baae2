// Form fields that refer to an agent, a step or a published flow.

import { useId } from "react";
import { useStatus } from "../../api";
import { Select } from "../../ui";
import { setJudge } from "../model/changes.ts";
import { isId, renameStep } from "../model/rename.ts";
import { renameKey } from "../yaml/edit.ts";
import { fieldsOf, textOf } from "../yaml/document.ts";
import { FieldGroup, useFormat, useOwnError } from "./compoundFields";
import { LineField, NameField, SelectField, YamlField } from "./simpleFields";
import { useStrings } from "./strings";
import { type FieldProps, useField, useFormContext } from "./useField";

/** Returns the names of the agents. echo is last, because it only repeats its prompt. */
export function useAgents(): string[] {
  const names = useStatus().data?.agents.map((agent) => agent.name) ?? [];
  return names.toSorted((a, b) => Number(a === "echo") - Number(b === "echo"));
}

export function AgentField(props: FieldProps) {
  return <SelectField {...props} options={useAgents()} />;
}

export function JudgeField({ at, label, hint }: FieldProps) {
  const t = useStrings();
  const { part } = useFormContext();
  const { data, error, apply } = useField(at);
  const options = [{ value: "", label: t.none }, ...[...new Set([...useAgents(), textOf(data)])].filter(Boolean)];
  return <Select {...{ label, hint, error, options }} value={textOf(data)} onChange={(judge) => part?.type === "step" && apply((flow) => setJudge(flow, part, judge))} />;
}

export function IdField({ at, label, hint }: FieldProps) {
  const t = useStrings();
  const { flow } = useFormContext();
  const { path, data, error } = useField(at);
  const taken = flow.parts.flatMap((part) => (part.type === "step" ? part.name : []));
  return <NameField {...{ label, hint, error, taken }} name={textOf(data)} invalid={(id) => (isId(id) ? undefined : t.badId)} rename={(id) => ({ text }) => renameStep(text, path.slice(0, -1), id)} />;
}

export function LaneNameField({ label }: FieldProps) {
  const { part } = useFormContext();
  if (part?.type !== "lane") return null;
  const rename = (name: string, text: string) => ({ text: renameKey(text, part.path, name), select: part.path.with(-1, name) });
  return <NameField label={label} name={part.name} taken={part.parent.arms.map((arm) => arm.name)} rename={(name) => ({ text }) => rename(name, text)} />;
}

export function SessionField(props: FieldProps) {
  const t = useStrings();
  const { flow, part } = useFormContext();
  const earlierParts = flow.parts.slice(0, flow.parts.findIndex((each) => each === part) + 1);
  return <SelectField {...props} blank={t.none} options={earlierParts.filter((each) => each.fields.get("agent") === part?.fields.get("agent")).map((each) => each.name)} />;
}

export function SubFlowField(props: FieldProps) {
  const list = useId();
  return (
    <>
      <LineField {...props} list={list} />
      <datalist id={list}>{useFormContext().library.map(({ name, description }) => <option key={name} value={name}>{description}</option>)}</datalist>
    </>
  );
}

interface InputSchema {
  properties?: Record<string, { type?: unknown; description?: string } | undefined>;
}

/** Shows a field for each input of the step's sub-flow. */
export function WithField(props: FieldProps) {
  const { library, part } = useFormContext();
  const used = library.find(({ name }) => name === textOf(part?.fields.get("use")).split("@")[0]);
  return <InputFields key={used?.name} {...props} inputSchema={used?.inputs as InputSchema | undefined} />;
}

function InputFields({ inputSchema, ...props }: FieldProps & { inputSchema?: InputSchema }) {
  const { data } = useField(props.at);
  const error = useOwnError(props.at);
  const inputs = inputSchema?.properties ?? {};
  const names = [...new Set([...Object.keys(inputs), ...fieldsOf(data).keys()])];
  const flat = !textOf(data) && [...fieldsOf(data).values()].every((value) => typeof value === "string");
  const [isYaml, tabs] = useFormat(props.label, "fields", flat && names.length > 0);
  return (
    <FieldGroup label={props.label} aside={tabs} error={isYaml ? undefined : error}>
      {isYaml ? <YamlField {...props} hideLabel /> : names.map((name) => <LineField key={name} at={[...props.at, name]} label={name} hint={inputs[name]?.description} typed={inputs[name]?.type !== "string"} />)}
    </FieldGroup>
  );
}
