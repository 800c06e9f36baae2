// Form fields for lists, maps, and values that have more than one format.

import { type ReactNode, useId, useState } from "react";
import { Button, Checkbox, IconButton, Tabs } from "../../ui";
import { clear, unusedName, writeText, writeYaml } from "../model/changes.ts";
import { followField } from "../model/rename.ts";
import { fieldsOf, listOf, textOf } from "../yaml/document.ts";
import { renameKey, unset } from "../yaml/edit.ts";
import { quote } from "../yaml/format.ts";
import { EnumField, LineField, MultilineField, NameField, YamlField } from "./simpleFields";
import { type Choice, useStrings } from "./strings";
import { type FieldProps, useField, useFormContext } from "./useField";

export function FieldGroup({ label, hint, error, aside, children }: { label: string; hint?: string; error?: string; aside?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <div className="flow-group" role="group" aria-labelledby={id}>
      <div className="row"><span id={id} className="grow">{label}</span>{aside}</div>
      {children}
      {(error ?? hint) && <p className={error ? "field-error" : "field-hint"}>{error ?? hint}</p>}
    </div>
  );
}

export function AddButton({ to, onClick }: { to: string; onClick: () => void }) {
  const t = useStrings();
  return <Button small variant="ghost" icon="plus" className="flow-add" aria-label={t.addTo(to)} onClick={onClick}>{t.add}</Button>;
}

/** Returns the fault of a list or map itself, and ignores the faults of its entries. */
export function useOwnError(at: FieldProps["at"]): string | undefined {
  return useFormContext().faults.find(({ field }) => field.join() === at.join())?.message;
}

export function ListItems({ at, label }: FieldProps) {
  const t = useStrings();
  const { path, data, apply } = useField(at);
  const items = listOf(data);
  // A single string means a list with one item. Convert it to a list before adding an item.
  const add = (text: string) => writeText(textOf(data) ? writeYaml(text, path, `[${quote(textOf(data), true)}]`) : text, [...path, textOf(data) ? 1 : items.length], "");
  return (
    <>
      {textOf(data) && <LineField at={at} label={label} hideLabel />}
      {items.map((_, i) => (
        <div key={i} className="flow-entry">
          <LineField at={[...at, i]} label={t.numbered(label, i + 1)} hideLabel required />
          <IconButton icon="close" label={t.remove(t.numbered(label, i + 1))} onClick={() => apply(({ text }) => clear(text, [...path, i]))} />
        </div>
      ))}
      <AddButton to={label} onClick={() => apply(({ text }) => add(text))} />
    </>
  );
}

export function ListField(props: FieldProps) {
  const error = useOwnError(props.at);
  const { data } = useField(props.at);
  return <FieldGroup label={props.label} hint={props.hint} error={Array.isArray(data) ? error : undefined}><ListItems {...props} /></FieldGroup>;
}

/** A field for a map. Each value is free text or, if `choices` is set, one of the choices. Expressions read it as `variable`. */
export function MapField({ at, label, hint, sample, choices, variable }: FieldProps & { sample: string; choices?: readonly Choice[]; variable?: string }) {
  const t = useStrings();
  const { path, data, apply } = useField(at);
  const names = [...fieldsOf(data).keys()];
  function rename(text: string, name: string, next: string) {
    text = renameKey(text, [...path, name], next);
    return variable ? followField(text, [variable], name, next) : text;
  }
  return (
    <FieldGroup label={label} hint={hint} error={useOwnError(at)}>
      {names.map((name, i) => (
        <div key={i} className="flow-entry flow-pair">
          <NameField label={t.nameOf(t.numbered(label, i + 1))} hideLabel name={name} taken={names} rename={(next) => ({ text }) => rename(text, name, next)} />
          {choices ? <EnumField at={[...at, name]} label={t.typeOf(name)} hideLabel required choices={choices} /> : <LineField at={[...at, name]} label={name} hideLabel required />}
          <IconButton icon="close" label={t.remove(name)} onClick={() => apply(({ text }) => clear(text, [...path, name]))} />
        </div>
      ))}
      <AddButton to={label} onClick={() => apply(({ text }) => writeText(text, [...path, unusedName(sample, names)], choices?.[0] ?? ""))} />
    </FieldGroup>
  );
}

/** Returns the tabs that switch a value between a simple form and YAML. If `possible` is false, only YAML is offered. */
export function useFormat(label: string, simple: "text" | "fields", possible: boolean): [isYaml: boolean, tabs: ReactNode] {
  const t = useStrings();
  const [chosen, setChosen] = useState<string>(possible ? simple : "yaml");
  const tabs = [{ value: simple, label: t[simple] }, { value: "yaml", label: t.yaml }].slice(possible ? 0 : 1);
  const value = possible ? chosen : "yaml";
  return [value === "yaml", <Tabs key="format" label={t.format(label)} value={value} tabs={tabs} onChange={setChosen} />];
}

export function ValueField(props: FieldProps) {
  const { data } = useField(props.at);
  const [isYaml, tabs] = useFormat(props.label, "text", !(data instanceof Map || Array.isArray(data)));
  return <FieldGroup label={props.label} aside={tabs}>{isYaml ? <YamlField {...props} hideLabel /> : <MultilineField {...props} hideLabel mono typed />}</FieldGroup>;
}

/** Adds a word to a YAML list, or removes the word if the list has it. */
export function toggleListItem(text: string, path: FieldProps["at"], list: readonly string[], word: string): string {
  if (list.includes(word)) return unset(text, [...path, list.indexOf(word)]);
  return list.length ? writeText(text, [...path, list.length], word) : writeYaml(text, path, `[${quote(word, true)}]`);
}

export function EffectsField({ at, label }: FieldProps) {
  const t = useStrings();
  const { path, data, error, apply } = useField(at);
  const granted = listOf(data).map(textOf);
  return (
    <FieldGroup label={label} error={error}>
      <Checkbox label={t.asAgent} checked={data === undefined} onChange={(same) => apply(({ text }) => (same ? clear(text, path) : writeYaml(text, path, "[read]")))} />
      {data !== undefined && (
        <div className="row wrap">
          {(["read", "write", "command", "network"] as const).map((effect) => (
            <Checkbox key={effect} label={t.choices[effect]} checked={granted.includes(effect)} onChange={() => apply(({ text }) => toggleListItem(text, path, granted, effect))} />
          ))}
        </div>
      )}
    </FieldGroup>
  );
}
