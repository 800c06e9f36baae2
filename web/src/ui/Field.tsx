import { type ComponentProps, createContext, type KeyboardEvent, type ReactNode, use, useId, useState } from "react";
import { classes } from "../lib/classes";

interface LabelProps {
  label: string;
  /** Hides the label visually. Screen readers still read it. */
  hideLabel?: boolean;
  hint?: ReactNode;
  error?: string;
}

type InputProps<Tag extends "input" | "textarea" | "select"> = LabelProps & {
  value: string;
  onChange: (value: string) => void;
  /** Uses a monospace font, for code, commands and ids. */
  mono?: boolean;
} & Omit<ComponentProps<Tag>, "value" | "onChange">;

interface AriaProps {
  id: string;
  "aria-describedby"?: string;
  "aria-invalid"?: true;
}

/** Wraps any control with a label and a hint or an error, and connects them for screen readers. */
function Field({ label, hideLabel, hint, error, children }: LabelProps & { children: (ariaProps: AriaProps) => ReactNode }) {
  const id = useId();
  const note = error || hint;
  return (
    <div className="field">
      <label htmlFor={id} className={hideLabel ? "sr-only" : undefined}>{label}</label>
      {children({ id, "aria-describedby": note ? `${id}-note` : undefined, "aria-invalid": error ? true : undefined })}
      {note && <p id={`${id}-note`} className={error ? "field-error" : "field-hint"}>{note}</p>}
    </div>
  );
}

/** Makes the text fields inside it read-only. Unlike disabled fields, they keep the focus. */
export const ReadOnlyFields = createContext(false);

export function TextField({ label, hideLabel, hint, error, mono, className, onChange, ...rest }: InputProps<"input">) {
  const readOnly = use(ReadOnlyFields);
  return (
    <Field {...{ label, hideLabel, hint, error }}>
      {(ariaProps) => <input className={classes("input", mono && "mono", className)} autoComplete="off" spellCheck={!mono} readOnly={readOnly} onChange={(e) => onChange(e.target.value)} {...ariaProps} {...rest} />}
    </Field>
  );
}

export function TextArea({ label, hideLabel, hint, error, mono, className, onChange, ...rest }: InputProps<"textarea">) {
  const readOnly = use(ReadOnlyFields);
  return (
    <Field {...{ label, hideLabel, hint, error }}>
      {(ariaProps) => <textarea className={classes("input", mono && "mono", className)} rows={3} spellCheck={!mono} readOnly={readOnly} onChange={(e) => onChange(e.target.value)} {...ariaProps} {...rest} />}
    </Field>
  );
}

export function FileField({ onChange, ...labels }: LabelProps & { onChange: (files: File[]) => void }) {
  return <Field {...labels}>{(ariaProps) => <input type="file" multiple onChange={(e) => onChange([...(e.target.files ?? [])])} {...ariaProps} />}</Field>;
}

/** An option of a Select. A plain string is used as both value and label. */
export type Option = string | { value: string; label: string };

export function Select({ label, hideLabel, hint, error, mono, className, onChange, options, ...rest }: InputProps<"select"> & { options: readonly Option[] }) {
  const choices = options.map((option) => (typeof option === "string" ? { value: option, label: option } : option));
  return (
    <Field {...{ label, hideLabel, hint, error }}>
      {(ariaProps) => (
        <select className={classes("input", mono && "mono", className)} onChange={(e) => onChange(e.target.value)} {...ariaProps} {...rest}>
          {choices.map((choice) => <option key={choice.value} value={choice.value}>{choice.label}</option>)}
        </select>
      )}
    </Field>
  );
}

export function Checkbox({ label, onChange, ...rest }: { label: string; onChange: (checked: boolean) => void } & Omit<ComponentProps<"input">, "onChange">) {
  return (
    <label className="checkbox">
      <input type="checkbox" onChange={(e) => onChange(e.target.checked)} {...rest} />
      {label}
    </label>
  );
}

/** Holds the text values of a form. `field(name)` returns the `value` and `onChange` props for one control. */
export function useForm<Name extends string>(initial: Record<Name, string>) {
  const [form, setForm] = useState(initial);
  return { form, field: (name: Name) => ({ value: form[name], onChange: (value: string) => setForm((current) => ({ ...current, [name]: value })) }) };
}

/** Converts a map from values to labels into the options of a Select. */
export const optionsOf = (labels: Record<string, string>) => Object.entries(labels).map(([value, label]) => ({ value, label }));

/** Reports whether a key goes to an input method editor. Safari reports the Enter that confirms a word only as key code 229. */
export const isComposing = (event: KeyboardEvent) => event.nativeEvent.isComposing || event.keyCode === 229;
