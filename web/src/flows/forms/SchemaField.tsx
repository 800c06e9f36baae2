import { Checkbox, IconButton } from "../../ui";
import { clear, unusedName, writeText, writeYaml } from "../model/changes.ts";
import { followField } from "../model/rename.ts";
import { dataAt, fieldsOf, listOf, textOf } from "../yaml/document.ts";
import { renameKey, unset } from "../yaml/edit.ts";
import { AddButton, FieldGroup, toggleListItem, useFormat } from "./compoundFields";
import { EnumField, LineField, NameField, YamlField } from "./simpleFields";
import { useStrings } from "./strings";
import { type FieldProps, useField, useFormContext } from "./useField";

const types = ["string", "integer", "number", "boolean", "array", "object"] as const;

/** A field for a JSON Schema. An object schema can be edited one property at a time. Keywords that the rows do not show are kept. */
export function SchemaField(props: FieldProps) {
  const { at, label, hint } = props;
  const t = useStrings();
  const { path, data, error, apply } = useField(at);
  const { part } = useFormContext();
  const schema = fieldsOf(data);
  const [isYaml, tabs] = useFormat(label, "fields", schema.size === 0 || schema.get("type") === "object");
  if (isYaml) return <FieldGroup label={label} aside={tabs}><YamlField {...props} hideLabel /></FieldGroup>;

  const names = [...fieldsOf(schema.get("properties")).keys()];
  const required = listOf(schema.get("required")).map(textOf);
  const [properties, requiredPath] = [[...path, "properties"], [...path, "required"]];
  const toggle = (text: string, name: string) => (required.length === 1 && required[0] === name ? unset(text, requiredPath) : toggleListItem(text, requiredPath, required, name));

  function add(text: string) {
    if (schema.size === 0) text = writeYaml(text, path, "type: object");
    return writeYaml(text, [...properties, unusedName("field", names)], "type: string");
  }
  function rename(text: string, name: string, next: string) {
    text = renameKey(text, [...properties, name], next);
    if (part) text = followField(text, ["steps", part.name, "output"], name, next);
    else if (at[0] === "inputs") text = followField(text, ["input"], name, next);
    return required.includes(name) ? writeText(text, [...requiredPath, required.indexOf(name)], next) : text;
  }
  function remove(text: string, name: string) {
    if (names.length === 1 && [...schema.keys()].every((key) => ["type", "properties", "required"].includes(key))) return clear(text, path);
    return unset(required.includes(name) ? toggle(text, name) : text, [...properties, name]);
  }

  return (
    <FieldGroup label={label} aside={tabs} hint={hint} error={error}>
      {names.map((name, i) => (
        <div key={i} className="flow-property" role="group" aria-label={name}>
          <div className="flow-entry">
            <NameField label={t.nameOf(t.numbered(label, i + 1))} hideLabel name={name} taken={names} rename={(next) => ({ text }) => rename(text, name, next)} />
            <EnumField at={[...at, "properties", name, "type"]} label={t.typeOf(name)} hideLabel choices={types} blank={listOf(dataAt(data, ["properties", name, "enum"])).map(textOf).join(" | ") || t.anyType} />
            <IconButton icon="close" label={t.remove(name)} onClick={() => apply(({ text }) => remove(text, name))} />
          </div>
          <div className="flow-entry">
            <LineField at={[...at, "properties", name, "description"]} label={t.keys.description[0]} placeholder={t.keys.description[0]} hideLabel mono={false} />
            <Checkbox label={t.required} checked={required.includes(name)} onChange={() => apply(({ text }) => toggle(text, name))} />
          </div>
        </div>
      ))}
      <AddButton to={label} onClick={() => apply(({ text }) => add(text))} />
    </FieldGroup>
  );
}
