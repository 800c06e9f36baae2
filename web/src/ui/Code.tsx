import { useState } from "react";
import { useCommonStrings } from "../lib/strings";
import { Button, IconButton } from "./Button";
import { toast, toastError } from "./Toasts";

const initialLength = 20_000;

/** Marks each run of added or removed lines. */
const markChanges = (diff: string) =>
  diff.split(/((?:^\+.*\n?)+|(?:^-.*\n?)+)/m).map((part, i) => (i % 2 === 0 ? part : part.startsWith("+") ? <ins key={i}>{part}</ins> : <del key={i}>{part}</del>));

/** Shows a string as it is, or any other value as JSON, with a copy button. */
export function Code({ value, isDiff }: { value: unknown; isDiff?: boolean }) {
  const common = useCommonStrings();
  const [length, setLength] = useState(initialLength);
  const text = typeof value === "string" ? value : JSON.stringify(value ?? null, null, 2);
  const copy = () => void navigator.clipboard.writeText(text).then(() => toast(common.copied), toastError);
  return (
    <div className="code">
      <pre tabIndex={0}>{isDiff ? markChanges(text.slice(0, length)) : text.slice(0, length)}</pre>
      {text.length > length && <Button small onClick={() => setLength(length * 4)}>{common.more}</Button>}
      {isSecureContext && <IconButton small icon="copy" label={common.copy} onClick={copy} />}
    </div>
  );
}
