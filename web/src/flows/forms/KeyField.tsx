// Maps each key of the flow format to its form control.

import type { ReactNode } from "react";
import { Command, Effects, Group, List, Pairs, Value } from "./compound";
import type { Key } from "./keys.ts";
import { Agent, Id, Judge, LaneName, SessionOf, SubFlow, With } from "./references";
import { Schema } from "./Schema";
import { Choose, Line, Lines } from "./simple";
import { useStrings } from "./strings";
import type { FieldProps } from "./useField";

const prose = (props: FieldProps) => <Lines {...props} least={4} />;
const expression = (props: FieldProps) => <Lines {...props} mono />;
const line = (props: FieldProps) => <Line {...props} />;
const number = (props: FieldProps) => <Line {...props} typed inputMode="numeric" />;
const value = (props: FieldProps) => <Value {...props} />;
const schema = (props: FieldProps) => <Schema {...props} />;
const onFailure = (props: FieldProps) => <Choose {...props} usual="fail" among={["continue"]} />;
const both = (...names: Key[]) => function Both({ at, label }: FieldProps) {
  return <Group label={label}><div className="flow-property">{names.map((name) => <KeyField key={name} name={name} within={at} />)}</div></Group>;
};

const controls: Record<Key, (props: FieldProps) => ReactNode> = {
  id: Id, lane: LaneName, agent: Agent, judge: Judge, session: SessionOf, use: SubFlow, with: With, run: Command, effects: Effects, by: List,
  prompt: prose, approve: prose, ask: prose, send: prose,
  if: expression, until: expression, stdin: expression,
  name: line, case: line, as: line, to: line, dir: line, timeout: line, backoff: line, file: line,
  max: number, concurrency: number, steps: number, retry: number,
  set: value, end: value, for: value, output: value,
  inputs: schema, outputs: schema, schema,
  on_error: onFailure, on_item_error: onFailure,
  description: Lines, when: Lines, quote: Lines,
  limits: both("concurrency", "steps"),
  source: both("file", "quote"),
  env: (props) => <Pairs {...props} sample="NAME" />,
  resources: (props) => <Pairs {...props} sample="name" among={["folder", "secret"]} />,
  join: (props) => <Choose {...props} usual="all" among={["any"]} />,
  on_interrupt: (props) => <Choose {...props} usual="recover" among={["stop"]} />,
  repeatable: (props) => <Choose {...props} among={["true", "false"]} />,
};

export function KeyField({ name, within = [], required }: { name: Key; within?: FieldProps["at"]; required?: boolean }) {
  const [label, hint] = useStrings().keys[name];
  const Control = controls[name];
  return <Control at={[...within, name]} {...{ label, hint, required }} />;
}
