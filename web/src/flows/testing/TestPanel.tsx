import { useEffect, useRef, useState } from "react";
import { api, type Schemas, type Step, uploadFiles, useAction } from "../../api";
import { useParam } from "../../lib/router";
import { Output } from "../../markdown/Markdown";
import { LabelledSection } from "../../runs/EntryDetails";
import { KeptFiles } from "../../runs/KeptFiles";
import { Button, ErrorNotice, FileField, Select, TextArea, TextField } from "../../ui";
import { formatOneLine } from "../canvas/describe";
import { useStrings as useFormStrings } from "../forms/strings";
import type { Flow } from "../model/tree.ts";
import { type Fields, fieldsOf, listOf, textOf } from "../yaml/document.ts";
import { LiveRun } from "./LiveRun";
import { useStrings } from "./strings";

interface Props {
  flow: Flow;
  target: Pick<Schemas["RunRequest"], "draft" | "flow">;
  /** Whether the flow reads `files`. For a draft, this is guessed from its text. */
  takesFiles?: boolean;
  /** The path of the step that is selected on the canvas. */
  step?: string;
  onSteps: (steps: Step[]) => void;
}

/** Starts a flow from a form of its inputs, and shows the run live. The run's id is stored in the URL. */
export function TestPanel({ flow, target, takesFiles = /(\{\{|for:|if:|attach:).*(?<![.\w])files\b/.test(flow.text), step, onSteps }: Props) {
  const t = useStrings();
  const [runId, setRunId] = useParam("run");
  const [typed, setTyped] = useState<ReadonlyMap<string, string>>(new Map());
  const [json, setJson] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const schema = fieldsOf(flow.fields.get("inputs"));
  const inputs = [...fieldsOf(schema.get("properties"))];
  const freeForm = inputs.length === 0 && (schema.size > 0 || /\binput\b/.test(flow.text));

  function input() {
    const given = inputs.map(([name]) => [name, typed.get(name) ?? ""] as const).filter(([, value]) => value !== "");
    if (!freeForm) return { fields: Object.fromEntries(given) };
    try {
      return { input: JSON.parse(json.trim() || "{}") as unknown };
    } catch {
      throw new Error(t.badJson);
    }
  }
  const start = useAction(async () => {
    const body = { ...target, ...input(), files: takesFiles ? await uploadFiles(files) : [] };
    setRunId((await api.post("/api/runs", { body })).id);
  }, { inline: true });

  // Scroll down after the start, because a long form would hide the run.
  const submit = useRef<HTMLButtonElement>(null);
  useEffect(() => void (runId && submit.current?.scrollIntoView({ block: "start" })), [runId]);

  return (
    <>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          start.run();
        }}
      >
        {inputs.map(([name, inputSchema]) => (
          <InputField key={name} name={name} schema={fieldsOf(inputSchema)} required={listOf(schema.get("required")).includes(name)} value={typed.get(name) ?? ""} onChange={(value) => setTyped(new Map(typed).set(name, value))} />
        ))}
        {freeForm && <TextArea mono label={t.input} placeholder="{}" value={json} onChange={setJson} />}
        {takesFiles && <FileField label={t.files} onChange={setFiles} />}
        <div className="row">
          <Button ref={submit} type="submit" variant={runId ? "plain" : "primary"} icon="play" pending={start.pending}>{target.draft ? t.test : t.run}</Button>
          {target.draft && <p className="field-hint">{t.testAbout}</p>}
        </div>
        <ErrorNotice error={start.error} />
      </form>
      {runId && (
        <div className="flow-test">
          <LiveRun key={runId} id={runId} step={step} onSteps={onSteps}>
            {(run) => (
              <>
                {run.output !== null && <LabelledSection name={t.result}><Output value={run.output} /></LabelledSection>}
                <KeptFiles run={run} />
              </>
            )}
          </LiveRun>
        </div>
      )}
    </>
  );
}

interface InputFieldProps {
  name: string;
  schema: Fields;
  required: boolean;
  value: string;
  onChange: (value: string) => void;
}

/** The control for one input of a flow, chosen by its schema. The value is a string, which the server converts. */
function InputField({ name, schema, required, ...rest }: InputFieldProps) {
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
