// Form fields that refer to an agent, a step or a published flow.

import { useId } from "react";
import { api, useQuery, useStatus } from "../../api";
import { Select } from "../../ui";
import { setJudge } from "../model/changes.ts";
import { isId, renameArm, renameStep } from "../model/rename.ts";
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

export function ArmNameField({ at, label, hint }: FieldProps) {
  const { error } = useField(at);
  const { part } = useFormContext();
  if (!part || part.type === "step") return null;
  const rename = (name: string, text: string) => ({ text: renameArm(text, part, name), select: part.type === "lane" ? part.path.with(-1, name) : part.path });
  return <NameField {...{ label, hint, error }} name={part.name} taken={part.parent.arms.map((arm) => arm.name)} rename={(name) => ({ text }) => rename(name, text)} />;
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

/** Shows a field for each input of the step's sub-flow, in the version that the step names. */
export function WithField(props: FieldProps) {
  const { library, part } = useFormContext();
  const id = textOf(part?.fields.get("use"));
  const newest = library.find(({ name }) => name === id.split("@")[0]);
  const version = Number(id.split("@")[1] ?? newest?.version);
  const isOlder = version > 0 && version < (newest?.version ?? 0);
  const older = useQuery(isOlder ? id : null, (signal) => api.get("/api/flows/{id}", { path: { id }, signal })).data;
  const used = version === newest?.version ? newest : older;
  return <InputFields key={used && `${used.name}@${used.version}`} {...props} inputSchema={used?.inputs as InputSchema | undefined} />;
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
