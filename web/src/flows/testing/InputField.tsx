import { Select, TextArea, TextField } from "../../ui";
import { formatOneLine } from "../canvas/describe";
import { useStrings as useFormStrings } from "../forms/strings";
import { type Fields, listOf, textOf } from "../yaml/document.ts";
import { useStrings } from "./strings";

interface Props {
  name: string;
  schema: Fields;
  required: boolean;
  value: string;
  onChange: (value: string) => void;
}

/** The control for one input of a flow, chosen by its schema. The value is a string, which the server converts. */
export function InputField({ name, schema, required, ...rest }: Props) {
  const t = useStrings();
  const { choices } = useFormStrings();
  const type = textOf(schema.get("type"));
  const isRequired = required && !schema.has("default");
  const defaultValue = schema.has("default") ? t.defaultValue(formatOneLine(schema.get("default"))) : "";
  const structured = type === "array" || type === "object";
  const hint = [textOf(schema.get("description")), structured && t.json].filter(Boolean).join(" ");
  const title = textOf(schema.get("title")) || name;
  const common = { ...rest, label: isRequired ? title : t.optional(title), hint, required: isRequired };

  const options = type === "boolean" ? (["true", "false"] as const).map((value) => ({ value, label: choices[value] })) : listOf(schema.get("enum")).map(textOf);
  if (options.length > 0) return <Select {...common} options={[{ value: "", label: defaultValue }, ...options]} />;
  if (type === "integer" || type === "number") {
    return <TextField {...common} type="number" step={type === "integer" ? 1 : "any"} min={textOf(schema.get("minimum"))} max={textOf(schema.get("maximum"))} placeholder={defaultValue} />;
  }
  return <TextArea {...common} className="flow-growing" mono={structured} placeholder={defaultValue} rows={Math.min(8, Math.max(structured ? 3 : 1, rest.value.split("\n").length))} />;
}
