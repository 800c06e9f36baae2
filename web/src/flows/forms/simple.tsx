// Form fields for a single value.

import type { KeyboardEvent } from "react";
import { type Option, Select, TextArea, TextField } from "../../ui";
import { clear, writeText, writeYaml } from "../model/changes.ts";
import type { Edit } from "../model/session.ts";
import { parse, type Path, textOf } from "../yaml/document.ts";
import { readYaml } from "../yaml/values.ts";
import { type Choice, useStrings } from "./strings";
import { type FieldProps, useField, useForm, useTyping } from "./useField";

const notText = /^(true|false|null|-?(0|[1-9]\d{0,14})(\.\d+)?)$/;

interface Writing {
  required?: boolean;
  /** If true, a number, true, false or null is written without quotes, and so is not a string. */
  typed?: boolean;
}

const write = (path: Path, { required, typed }: Writing) => (value: string): Edit => ({ text }) => {
  if (value === "" && !required) return clear(text, path);
  return typed && notText.test(value) ? writeYaml(text, path, value) : writeText(text, path, value);
};

/** Returns a key handler that applies the typing when the user presses Enter in a single-line field. */
export function useEnter() {
  const { session } = useForm();
  return (event: KeyboardEvent) => void (event.key === "Enter" && !event.nativeEvent.isComposing && session.settle());
}

export function Line({ at, required, typed, mono = true, ...rest }: FieldProps & Writing & { mono?: boolean; placeholder?: string; list?: string; inputMode?: "numeric" }) {
  const { path, data, error } = useField(at);
  const typing = useTyping(textOf(data), write(path, { required, typed }), { error });
  const onKeyDown = useEnter();
  // An <input> would remove the value's line breaks.
  if (typing.value.includes("\n")) return <TextArea {...rest} {...typing} mono={mono} rows={rowsFor(typing.value, 1)} />;
  return <TextField {...rest} {...typing} mono={mono} aria-required={required} onKeyDown={onKeyDown} />;
}

// Estimates the height of a text area, for browsers that do not support field-sizing.
const rowsFor = (text: string, least: number) => Math.min(14, Math.max(least, text.split("\n").reduce((rows, line) => rows + 1 + Math.floor(line.length / 44), 0)));

export function Lines({ at, required, typed, least = 1, ...rest }: FieldProps & Writing & { mono?: boolean; least?: number }) {
  const { path, data, error } = useField(at);
  const typing = useTyping(textOf(data), write(path, { required, typed }), { error });
  return <TextArea {...rest} {...typing} aria-required={required} className={least > 1 ? "flow-prose" : undefined} rows={rowsFor(typing.value, least)} />;
}

export function Yaml({ at, required, ...rest }: FieldProps) {
  const { flow } = useForm();
  const { path, error } = useField(at);
  const edit = (yaml: string): Edit => (yaml.trim() ? ({ text }) => writeYaml(text, path, yaml) : write(path, { required })(""));
  const typing = useTyping(readYaml(flow.text, path), edit, { error, refuse: (yaml) => parse(yaml).error });
  return <TextArea {...rest} {...typing} mono rows={rowsFor(typing.value, 3)} />;
}

/** A select box. If the current value is not among the options, it is added as an extra option. */
export function Pick({ at, required, options, blank, ...rest }: FieldProps & { options: readonly Option[]; blank?: string }) {
  const t = useStrings();
  const { path, data, error, apply } = useField(at);
  const value = textOf(data);
  const offered = required ? options : [{ value: "", label: blank ?? t.usual }, ...options];
  const known = offered.some((option) => (typeof option === "string" ? option : option.value) === value);
  return <Select {...rest} value={value} error={error} options={known ? offered : [value, ...offered]} onChange={(next) => apply(write(path, { typed: true })(next))} />;
}

/** A select box with translated choices. `defaultValue` is the value that applies when the key is absent. */
export function Choose({ among, usual, blank, ...rest }: FieldProps & { among: readonly Choice[]; usual?: Choice; blank?: string }) {
  const t = useStrings();
  const { data } = useField(rest.at);
  const options = [...(usual && data === usual ? [usual] : []), ...among].map((value) => ({ value, label: t.choices[value] }));
  return <Pick {...rest} options={options} blank={usual && data !== usual ? t.choices[usual] : blank} />;
}

interface NameProps extends Omit<FieldProps, "at"> {
  name: string;
  taken: readonly string[];
  rename: (name: string) => Edit;
  invalid?: (name: string) => string | undefined;
  error?: string;
}

/** A field for a name that other parts refer to. The rename is applied when the field loses the focus. */
export function Name({ name, taken, rename, invalid, error, label, hint, hideLabel }: NameProps) {
  const t = useStrings();
  const refuse = (next: string) => (taken.includes(next) ? t.taken : (invalid?.(next) ?? (next.trim() ? undefined : t.badName)));
  return <TextField {...{ label, hint, hideLabel }} {...useTyping(name, rename, { refuse, held: true, error })} mono onKeyDown={useEnter()} />;
}
