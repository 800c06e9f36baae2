import { type ReactNode, useState } from "react";
import { useCommonStrings } from "../lib/strings";
import { IconButton } from "./Button";
import { FormDialog } from "./Dialog";

/** A remove button with a confirmation dialog. The children explain the consequences. */
export function RemoveButton({ label, onRemove, children }: { label: string; onRemove: () => Promise<unknown>; children: ReactNode }) {
  const common = useCommonStrings();
  const [confirming, setConfirming] = useState(false);
  return (
    <>
      <IconButton icon="trash" label={label} onClick={() => setConfirming(true)} />
      {confirming && <FormDialog danger title={label} submit={common.remove} onSubmit={onRemove} onClose={() => setConfirming(false)}><p>{children}</p></FormDialog>}
    </>
  );
}
