import { useState } from "react";

/** Holds the text values of a form. `field(name)` returns the `value` and `onChange` props for one control. */
export function useForm<Name extends string>(initial: Record<Name, string>) {
  const [form, setForm] = useState(initial);
  return { form, field: (name: Name) => ({ value: form[name], onChange: (value: string) => setForm((current) => ({ ...current, [name]: value })) }) };
}

/** Converts a map from values to labels into the options of a Select. */
export const optionsOf = (labels: Record<string, string>) => Object.entries(labels).map(([value, label]) => ({ value, label }));
