// Maps each key of the flow format to its form control.

import type { ReactNode } from "react";
import { CommandField } from "./CommandField";
import { EffectsField, FieldGroup, ListField, MapField, ValueField } from "./compoundFields";
import type { Key } from "./keys.ts";
import { AgentField, ArmNameField, IdField, JudgeField, SessionField, SubFlowField, WithField } from "./referenceFields";
import { SchemaField } from "./SchemaField";
import { EnumField, LineField, MultilineField, YamlField } from "./simpleFields";
import { useStrings } from "./strings";
import type { FieldProps } from "./useField";

const prose = (props: FieldProps) => <MultilineField {...props} minRows={4} />;
const expression = (props: FieldProps) => <MultilineField {...props} mono />;
const line = (props: FieldProps) => <LineField {...props} />;
const number = (props: FieldProps) => <LineField {...props} typed inputMode="numeric" />;
const value = (props: FieldProps) => <ValueField {...props} />;
const schema = (props: FieldProps) => <SchemaField {...props} />;
const onFailure = (props: FieldProps) => <EnumField {...props} defaultValue="fail" choices={["continue"]} />;
const fieldPair = (...names: Key[]) => function FieldPair({ at, label }: FieldProps) {
  return <FieldGroup label={label}><div className="flow-property">{names.map((name) => <KeyField key={name} name={name} within={at} />)}</div></FieldGroup>;
};

const controls: Record<Key, (props: FieldProps) => ReactNode> = {
  id: IdField, lane: ArmNameField, case: ArmNameField, agent: AgentField, judge: JudgeField, session: SessionField, use: SubFlowField, with: WithField, run: CommandField, effects: EffectsField, by: ListField,
  prompt: prose, approve: prose, ask: prose, send: prose, message: prose,
  if: expression, until: expression, stdin: expression,
  name: line, as: line, to: line, dir: line, timeout: line, backoff: line, file: line, project: line,
  model: line, effort: line, mode: line,
  max: number, concurrency: number, steps: number, retry: number,
  set: value, end: value, for: value, output: value, attach: value, keep: value,
  inputs: schema, outputs: schema, schema,
  on_error: onFailure, on_item_error: onFailure,
  description: MultilineField, when: MultilineField, quote: MultilineField,
  limits: fieldPair("concurrency", "steps"),
  source: fieldPair("file", "quote"),
  env: (props) => <MapField {...props} sample="NAME" />,
  resources: (props) => <MapField {...props} variable="resources" sample="name" choices={["folder", "secret"]} />,
  sandbox: (props) => <YamlField {...props} />,
  join: (props) => <EnumField {...props} defaultValue="all" choices={["any"]} />,
  git: (props) => <EnumField {...props} choices={["diff", "undo", "push", "pr"]} />,
  checkout: (props) => <EnumField {...props} defaultValue="shared" choices={["each"]} />,
  on_interrupt: (props) => <EnumField {...props} defaultValue="recover" choices={["stop"]} />,
  repeatable: (props) => <EnumField {...props} choices={["true", "false"]} />,
};

export function KeyField({ name, within = [], required }: { name: Key; within?: FieldProps["at"]; required?: boolean }) {
  const [label, hint] = useStrings().keys[name];
  const Control = controls[name];
  return <Control at={[...within, name]} {...{ label, hint, required }} />;
}
