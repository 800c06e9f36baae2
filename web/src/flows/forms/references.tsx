// Form fields that refer to an agent, a step or a published flow.

import { useId } from "react";
import { useStatus } from "../../api";
import { Select } from "../../ui";
import { setJudge } from "../model/changes.ts";
import { isId, renameStep } from "../model/rename.ts";
import { renameKey } from "../yaml/edit.ts";
import { fieldsOf, textOf } from "../yaml/document.ts";
import { Group, useFormat, useOwnError } from "./compound";
import { Line, Name, Pick, Yaml } from "./simple";
import { useStrings } from "./strings";
import { type FieldProps, useField, useForm } from "./useField";

/** Returns the names of the agents. echo is last, because it only repeats its prompt. */
export function useAgents(): string[] {
  const names = useStatus().data?.agents.map((agent) => agent.name) ?? [];
  return names.toSorted((a, b) => Number(a === "echo") - Number(b === "echo"));
}

export function Agent(props: FieldProps) {
  return <Pick {...props} options={useAgents()} />;
}

export function Judge({ at, label, hint }: FieldProps) {
  const t = useStrings();
  const { part } = useForm();
  const { data, error, apply } = useField(at);
  const options = [{ value: "", label: t.none }, ...[...new Set([...useAgents(), textOf(data)])].filter(Boolean)];
  return <Select {...{ label, hint, error, options }} value={textOf(data)} onChange={(judge) => part?.type === "step" && apply((flow) => setJudge(flow, part, judge))} />;
}

export function Id({ at, label, hint }: FieldProps) {
  const t = useStrings();
  const { flow } = useForm();
  const { path, data, error } = useField(at);
  const taken = flow.parts.flatMap((part) => (part.type === "step" ? part.name : []));
  return <Name {...{ label, hint, error, taken }} name={textOf(data)} invalid={(id) => (isId(id) ? undefined : t.badId)} rename={(id) => ({ text }) => renameStep(text, path.slice(0, -1), id)} />;
}

export function LaneName({ label }: FieldProps) {
  const { part } = useForm();
  if (part?.type !== "lane") return null;
  const rename = (name: string, text: string) => ({ text: renameKey(text, part.path, name), select: part.path.with(-1, name) });
  return <Name label={label} name={part.name} taken={part.parent.arms.map((arm) => arm.name)} rename={(name) => ({ text }) => rename(name, text)} />;
}

export function SessionOf(props: FieldProps) {
  const t = useStrings();
  const { flow, part } = useForm();
  const upToHere = flow.parts.slice(0, flow.parts.findIndex((each) => each === part) + 1);
  return <Pick {...props} blank={t.none} options={upToHere.filter((each) => each.fields.get("agent") === part?.fields.get("agent")).map((each) => each.name)} />;
}

export function SubFlow(props: FieldProps) {
  const list = useId();
  return (
    <>
      <Line {...props} list={list} />
      <datalist id={list}>{useForm().library.map(({ name, description }) => <option key={name} value={name}>{description}</option>)}</datalist>
    </>
  );
}

interface Contract {
  properties?: Record<string, { type?: unknown; description?: string } | undefined>;
}

/** Shows a field for each input of the step's sub-flow. */
export function With(props: FieldProps) {
  const { library, part } = useForm();
  const used = library.find(({ name }) => name === textOf(part?.fields.get("use")).split("@")[0]);
  return <Inputs key={used?.name} {...props} contract={used?.inputs as Contract | undefined} />;
}

function Inputs({ contract, ...props }: FieldProps & { contract?: Contract }) {
  const { data } = useField(props.at);
  const error = useOwnError(props.at);
  const inputs = contract?.properties ?? {};
  const names = [...new Set([...Object.keys(inputs), ...fieldsOf(data).keys()])];
  const flat = !textOf(data) && [...fieldsOf(data).values()].every((value) => typeof value === "string");
  const [isYaml, tabs] = useFormat(props.label, "fields", flat && names.length > 0);
  return (
    <Group label={props.label} aside={tabs} error={isYaml ? undefined : error}>
      {isYaml ? <Yaml {...props} hideLabel /> : names.map((name) => <Line key={name} at={[...props.at, name]} label={name} hint={inputs[name]?.description} typed={inputs[name]?.type !== "string"} />)}
    </Group>
  );
}
