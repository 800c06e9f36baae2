import { createContext, use, useId } from "react";
import type { Flow as Published } from "../../api";
import { useStore } from "../../lib/store";
import type { Fault } from "../model/faults.ts";
import type { Edit, EditorSession } from "../model/session.ts";
import type { Flow, Part } from "../model/tree.ts";
import { dataAt, type Path, startsWith } from "../yaml/document.ts";

interface Form {
  session: EditorSession;
  flow: Flow;
  /** The part that the form edits. It is undefined for the flow's top-level keys. */
  part?: Part;
  /** The faults of that part only. */
  faults: readonly Fault[];
  library: readonly Published[];
}

export const FormContext = createContext<Form | undefined>(undefined);

export function useFormContext(): Form {
  const form = use(FormContext);
  if (!form) throw new Error("a field is outside its form");
  return form;
}

/** The props that every form field takes. */
export interface FieldProps {
  /** The path of the value, relative to the form's part. */
  at: Path;
  label: string;
  hint?: string;
  hideLabel?: boolean;
  /** If true, an empty value is written as "". Otherwise an empty value removes the key. */
  required?: boolean;
}

export function useField(at: Path) {
  const { session, flow, part, faults } = useFormContext();
  const messages = faults.filter((fault) => startsWith(fault.field, at)).map((fault) => fault.message);
  return {
    path: [...(part?.path ?? []), ...at],
    data: dataAt((part ?? flow).fields, at),
    error: messages.join("\n") || undefined,
    apply: session.apply,
  };
}

interface TypingOptions {
  label: string;
  /** Returns an error message for an invalid value. An invalid value stays in the field and is not written to the flow. */
  validate?: (value: string) => string | undefined;
  /** Applies the edit only when the field loses the focus. This is needed when the value is part of its own path, as a map key is. */
  onBlurOnly?: boolean;
  error?: string;
}

/** Returns the props that connect a text control to the flow. */
export function useTyping(value: string, edit: (value: string) => Edit, { label, validate, onBlurOnly, error }: TypingOptions) {
  const { session, part } = useFormContext();
  const field = useId();
  const owner = part?.key ?? "";
  const typed = useStore(session.typed);
  const invalid = useStore(session.invalid).find((each) => validate && each.owner === owner && each.label === label);
  return {
    value: invalid?.value ?? (typed?.field === field ? typed.value : value),
    error: invalid?.reason ?? error,
    onBlur: () => void session.applyTyping(),
    onChange: (next: string) => {
      const reason = next === value ? undefined : validate?.(next);
      if (reason) session.keepInvalid({ owner, label, value: next, reason });
      else if (invalid) session.dropInvalid(invalid);
      // For an invalid value, the flow keeps the last valid value. An invalid name instead restores the original name.
      if (!reason || onBlurOnly) session.type(field, next, reason ? (flow) => flow.text : edit(next), onBlurOnly);
    },
  };
}
