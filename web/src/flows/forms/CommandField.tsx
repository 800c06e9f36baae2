import { useState } from "react";
import { Button, Code, Tabs } from "../../ui";
import { writeText, writeYaml } from "../model/changes.ts";
import { toProgram, toScript } from "../model/command.ts";
import { listOf, textOf } from "../yaml/document.ts";
import { quote } from "../yaml/format.ts";
import { FieldGroup, ListItems, useOwnError } from "./compoundFields";
import { MultilineField } from "./simpleFields";
import { useStrings } from "./strings";
import { type FieldProps, useField } from "./useField";

/** A field for a command, which is a shell script or a program with arguments. The other form's tab only offers a conversion. */
export function CommandField(props: FieldProps) {
  const t = useStrings();
  const { data } = useField(props.at);
  const error = useOwnError(props.at);
  const form = Array.isArray(data) ? "program" : "script";
  const [previewed, setPreviewed] = useState<string>();
  const shown = previewed ?? form;
  const tabs = <Tabs label={t.format(props.label)} value={shown} onChange={(tab) => setPreviewed(tab === form ? undefined : tab)} tabs={[{ value: "script", label: t.script }, { value: "program", label: t.program }]} />;
  return (
    <FieldGroup label={props.label} aside={tabs} error={form === "program" ? error : undefined}>
      {shown !== form ? <Conversion at={props.at} onDone={() => setPreviewed(undefined)} /> : form === "script" ? <MultilineField {...props} hideLabel mono /> : <ListItems {...props} />}
    </FieldGroup>
  );
}

function Conversion({ at, onDone }: Pick<FieldProps, "at"> & { onDone: () => void }) {
  const t = useStrings();
  const { path, data, apply } = useField(at);
  const isProgram = Array.isArray(data);
  const words = isProgram ? listOf(data).map(textOf) : toProgram(textOf(data));
  if (!words) return <p className="field-hint">{t.needsShell}</p>;
  const converted = isProgram ? toScript(words) : `[${words.map((word) => quote(word, true)).join(", ")}]`;
  function convert() {
    apply(({ text }) => (isProgram ? writeText : writeYaml)(text, path, converted));
    onDone();
  }
  return (
    <>
      {words.join("") && <Code value={converted} />}
      <Button small className="flow-add" onClick={convert}>{isProgram ? t.toScript : t.toProgram}</Button>
    </>
  );
}
