import { type ReactNode, useState } from "react";
import { useCommon } from "../lib/strings";
import { IconButton } from "./Button";
import { FormDialog } from "./Dialog";

/** A remove button with a confirmation dialog. The children explain the consequences. */
export function RemoveButton({ label, onRemove, children }: { label: string; onRemove: () => Promise<unknown>; children: ReactNode }) {
  const common = useCommon();
  const [asking, setAsking] = useState(false);
  return (
    <>
      <IconButton icon="trash" label={label} onClick={() => setAsking(true)} />
      {asking && <FormDialog danger title={label} submit={common.remove} onSubmit={onRemove} onClose={() => setAsking(false)}><p>{children}</p></FormDialog>}
    </>
  );
}
