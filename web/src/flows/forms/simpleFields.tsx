// Form fields for a single value.

import type { KeyboardEvent } from "react";
import { isComposing, type Option, Select, TextArea, TextField } from "../../ui";
import { clear, writeText, writeYaml } from "../model/changes.ts";
import type { Edit } from "../model/session.ts";
import { parse, type Path, textOf } from "../yaml/document.ts";
import { readYaml } from "../yaml/values.ts";
import { type Choice, useStrings } from "./strings";
import { type FieldProps, useField, useFormContext, useTyping } from "./useField";

const nonStringScalar = /^(true|false|null|-?(0|[1-9]\d{0,14})(\.\d+)?)$/;

interface WriteOptions {
  required?: boolean;
  /** If true, a number, true, false or null is written without quotes, and so is not a string. */
  typed?: boolean;
}

const write = (path: Path, { required, typed }: WriteOptions) => (value: string): Edit => ({ text }) => {
  if (value === "" && !required) return clear(text, path);
  return typed && nonStringScalar.test(value) ? writeYaml(text, path, value) : writeText(text, path, value);
};

/** Returns a key handler that applies the typing when the user presses Enter in a single-line field. */
export function useEnterKey() {
  const { session } = useFormContext();
  return (event: KeyboardEvent) => void (event.key === "Enter" && !isComposing(event) && session.applyTyping());
}

export function LineField({ at, required, typed, mono = true, ...rest }: FieldProps & WriteOptions & { mono?: boolean; placeholder?: string; list?: string; inputMode?: "numeric" }) {
  const { path, data, error } = useField(at);
  const typing = useTyping(textOf(data), write(path, { required, typed }), { label: rest.label, error });
  const onKeyDown = useEnterKey();
  // An <input> would remove the value's line breaks.
  if (typing.value.includes("\n")) return <TextArea {...rest} {...typing} mono={mono} rows={rowsFor(typing.value, 1)} />;
  return <TextField {...rest} {...typing} mono={mono} aria-required={required} onKeyDown={onKeyDown} />;
}

// Estimates the height of a text area, for browsers that do not support field-sizing.
const rowsFor = (text: string, minRows: number) => Math.min(14, Math.max(minRows, text.split("\n").reduce((rows, line) => rows + 1 + Math.floor(line.length / 44), 0)));

export function MultilineField({ at, required, typed, minRows = 1, ...rest }: FieldProps & WriteOptions & { mono?: boolean; minRows?: number }) {
  const { path, data, error } = useField(at);
  // As a number, 1.10 would lose its zero.
  const edit = (value: string) => write(path, { required, typed: typed && !/\.\d*0$/.test(value) })(value);
  const typing = useTyping(textOf(data), edit, { label: rest.label, error });
  return <TextArea {...rest} {...typing} aria-required={required} className={minRows > 1 ? "flow-prose" : undefined} rows={rowsFor(typing.value, minRows)} />;
}

export function YamlField({ at, required, ...rest }: FieldProps) {
  const { flow } = useFormContext();
  const { path, error } = useField(at);
  const edit = (yaml: string): Edit => (yaml.trim() ? ({ text }) => writeYaml(text, path, yaml) : write(path, { required })(""));
  const typing = useTyping(readYaml(flow.text, path), edit, { label: rest.label, error, validate: (yaml) => parse(yaml).error });
  return <TextArea {...rest} {...typing} mono rows={rowsFor(typing.value, 3)} />;
}

/** A select box. If the current value is not among the options, it is added as an extra option. */
export function SelectField({ at, required, options, blank, ...rest }: FieldProps & { options: readonly Option[]; blank?: string }) {
  const t = useStrings();
  const { path, data, error, apply } = useField(at);
  const value = textOf(data);
  const offered = required ? options : [{ value: "", label: blank ?? t.defaultValue }, ...options];
  const known = offered.some((option) => (typeof option === "string" ? option : option.value) === value);
  return <Select {...rest} value={value} error={error} options={known ? offered : [value, ...offered]} onChange={(next) => apply(write(path, { typed: true })(next))} />;
}

/** A select box with translated choices. `defaultValue` is the value that applies when the key is absent. */
export function EnumField({ choices, defaultValue, blank, ...rest }: FieldProps & { choices: readonly Choice[]; defaultValue?: Choice; blank?: string }) {
  const t = useStrings();
  const { data } = useField(rest.at);
  const options = [...(defaultValue && data === defaultValue ? [defaultValue] : []), ...choices].map((value) => ({ value, label: t.choices[value] }));
  return <SelectField {...rest} options={options} blank={defaultValue && data !== defaultValue ? t.choices[defaultValue] : blank} />;
}

interface NameProps extends Omit<FieldProps, "at"> {
  name: string;
  taken: readonly string[];
  rename: (name: string) => Edit;
  invalid?: (name: string) => string | undefined;
  error?: string;
}

/** A field for a name that other parts refer to. The rename is applied when the field loses the focus. */
export function NameField({ name, taken, rename, invalid, error, label, hint, hideLabel }: NameProps) {
  const t = useStrings();
  const validate = (next: string) => (taken.includes(next) ? t.taken : (invalid?.(next) ?? (next.trim() ? undefined : t.badName)));
  return <TextField {...{ label, hint, hideLabel }} {...useTyping(name, rename, { label, validate, onBlurOnly: true, error })} mono onKeyDown={useEnterKey()} />;
}
