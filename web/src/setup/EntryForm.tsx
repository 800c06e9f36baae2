import { useEffect, useRef, useState } from "react";
import { FindingRow } from "../agents/Health";
import { runCheckup } from "../agents/useCheckup";
import { ApiError, asError, type Schemas, useAction } from "../api";
import { useCommonStrings } from "../lib/strings";
import { Button, Dialog, ErrorNotice, FormDialog, IconButton, Notice, TextField, toast } from "../ui";
import { EntryField } from "./EntryField";
import { useFormStrings } from "./formStrings";
import { Instructions } from "./Instructions";
import { type Field, fieldOf, type Subject } from "./layout";
import { useTypeStrings } from "./typeStrings";
import { useEntryForm } from "./useEntryForm";
import type { Entry, Settings } from "./useSettings";

interface Props {
  title: string;
  settings: Settings;
  subject: Subject;
  entry?: Entry;
  /** Goes back to the choice of a type. */
  onBack?: () => void;
  /** Takes the place of `onClose` after a save during which more was typed. */
  onContinue: (saved: Settings, name: string) => void;
  onClose: () => void;
}

/** The result of the last test or save. A checkup is shown only while the form has the `input` that it is about. */
interface Outcome {
  input: string;
  checkup?: Schemas["Checkup"];
  error?: Error;
  /** The save has succeeded, and more was typed meanwhile. */
  hasDraft?: boolean;
}

export function EntryForm({ title, settings, subject, entry, onBack, onContinue, onClose }: Props) {
  const t = useFormStrings();
  const common = useCommonStrings();
  const typeTitle = useTypeStrings()[subject.type]?.title ?? subject.preset?.title;
  const form = useEntryForm(settings, subject, entry);
  const { section } = subject;
  const [restored, setRestored] = useState(form.hasDraft);
  const [removing, setRemoving] = useState(false);
  const [outcome, setOutcome] = useState<Outcome>();
  const input = JSON.stringify([form.name, form.edits]);
  const prefix = `${section}.${form.name}.`;
  const fail = (caught: unknown) => setOutcome({ input, error: translate(asError(caught)) });
  function translate(error: Error): Error {
    if (!(error instanceof ApiError) || error.type !== "urn:errand:secrets-needed") return error;
    const describe = (key: string) => (form.base[key]?.secret ? t.secretNeeded(key) : t.variableNeeded(key));
    return new ApiError(error.status, error.message, error.faults.map(({ location = "" }) => ({ location, message: describe(location.slice(prefix.length)) })));
  }

  const test = useAction(() => {
    setOutcome(undefined);
    return form.test().then((checkup) => setOutcome({ input, checkup }), fail);
  });
  function saved(next: Settings, hasDraft: boolean) {
    if (entry && (section === "agents" || section === "channels")) runCheckup();
    if (hasDraft) {
      setOutcome({ input, hasDraft });
      onContinue(next, form.name);
    } else {
      toast(t.saved(form.name));
      onClose();
    }
  }
  const save = useAction(() => form.save(saved).catch(fail));

  function discard() {
    form.discard();
    setRestored(false);
  }

  const { faults, error } = sortFaults(outcome?.error, prefix, [...form.main, ...form.more]);
  const checkup = outcome?.input === input ? outcome.checkup : undefined;
  const result = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const invalid = result.current?.parentElement?.querySelector<HTMLElement>("[aria-invalid], [data-invalid]");
    invalid?.closest("details")?.setAttribute("open", "");
    invalid?.focus();
    if (outcome) (invalid?.parentElement ?? result.current)?.scrollIntoView({ block: "nearest" });
  }, [outcome]);

  const render = (field: Field) => <EntryField key={field.key} form={form} field={field} error={faults.get(field.key)} />;
  const footer = (
    <>
      {entry && <IconButton icon="trash" label={t.remove(entry.name)} onClick={() => setRemoving(true)} />}
      {onBack && <Button variant="ghost" icon="back" onClick={onBack}>{t.back}</Button>}
      <span className="grow" />
      <Button pending={test.pending} onClick={(event) => event.currentTarget.form?.reportValidity() && test.run()}>{t.test}</Button>
      <Button type="submit" variant="primary" pending={save.pending}>{t.save}</Button>
    </>
  );
  return (
    <>
      <Dialog title={typeTitle && !entry ? `${title} · ${typeTitle}` : title} onClose={onClose} onSubmit={save.run} footer={footer}>
        {restored && <Notice tone="neutral" action={<Button small onClick={discard}>{t.discard}</Button>}>{t.restored}</Notice>}
        {!entry && subject.type && <Instructions subject={subject} />}
        {!entry && <TextField required mono label={t.name} hint={t.nameHint[section]} pattern="[\p{L}\p{M}\p{N}_\-]+" maxLength={64} readOnly={save.pending} value={form.name} onChange={form.setName} />}
        {form.main.map(render)}
        <details className="setup-more">
          <summary>{t.more}</summary>
          <div className="stack">{form.more.map(render)}</div>
        </details>
        <div ref={result} className="setup-result stack" aria-live="polite">
          <ErrorNotice error={error} />
          {outcome?.hasDraft && <Notice tone="warn">{common.typedMeanwhile}</Notice>}
          {checkup && (
            <Notice tone={checkup.ok ? "ok" : "danger"}>
              <strong>{checkup.ok ? t.testPassed : t.testFailed}</strong>
              {checkup.findings.map((finding, i) => <FindingRow key={i} finding={finding} />)}
            </Notice>
          )}
        </div>
      </Dialog>
      {removing && (
        <FormDialog danger title={t.remove(form.name)} submit={common.remove} onSubmit={() => form.remove().then(onClose)} onClose={() => setRemoving(false)}>
          <p>{t.removeAbout[section]}</p>
        </FormDialog>
      )}
    </>
  );
}

/** Splits an error into the faults that belong to a field, by its key, and an error with the rest. */
function sortFaults(error: Error | undefined, prefix: string, fields: Field[]): { faults: Map<string, string>; error?: Error } {
  const faults = new Map<string, string>();
  if (!(error instanceof ApiError) || error.faults.length === 0) return { faults, error };
  const rest = error.faults.filter(({ location = "", message = "" }) => {
    const field = location.startsWith(prefix) && fieldOf(fields, location.slice(prefix.length));
    if (field) faults.set(field.key, [faults.get(field.key), message].filter(Boolean).join("; "));
    return !field;
  });
  return { faults, error: rest.length > 0 ? new ApiError(error.status, error.message, rest) : undefined };
}
