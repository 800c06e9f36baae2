import { type ReactNode, type SyntheticEvent, useId, useLayoutEffect, useRef, useState } from "react";
import { useAction } from "../api/useAction";
import { classes } from "../lib/classes";
import { useCommonStrings } from "../lib/strings";
import { Button, IconButton } from "./Button";
import { ReadOnlyFields } from "./Field";
import { ErrorNotice } from "./States";

interface Props {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children?: ReactNode;
}

/** A modal form that is open while it is rendered. The browser traps the focus in it, and restores the focus on close. */
export function Dialog({ title, onClose, onSubmit, footer, wide, children }: Props & { onSubmit?: () => void; footer?: ReactNode }) {
  const common = useCommonStrings();
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, textarea, select")?.focus();
    return () => dialog?.close();
  }, []);

  // In React, these events also bubble up from a nested dialog or file input. Ignore those.
  const ownEventHandler = (handle?: () => void) => (event: SyntheticEvent) => {
    if (event.target !== event.currentTarget) return;
    event.preventDefault();
    handle?.();
  };
  return (
    <dialog ref={ref} className={classes("dialog", wide && "wide")} aria-labelledby={id} onCancel={ownEventHandler(onClose)}>
      <form onSubmit={ownEventHandler(onSubmit)}>
        <div className="dialog-head">
          <h2 id={id}>{title}</h2>
          <IconButton icon="close" label={common.close} onClick={onClose} />
        </div>
        <div className="dialog-body stack">{children}</div>
        {footer && <div className="dialog-foot">{footer}</div>}
      </form>
    </dialog>
  );
}

/** The result of a submit action that has succeeded, but must not close its FormDialog. */
export const keepOpen = Symbol("keepOpen");

interface FormProps extends Props {
  submit: string;
  danger?: boolean;
  /** The caller keeps what is typed during the submit. Otherwise that would be lost, so the fields are read-only meanwhile. */
  keepsEdits?: boolean;
  onSubmit: () => Promise<unknown>;
  /** What the Cancel button does, if that is more than Escape does. */
  onCancel?: () => void;
}

/** A dialog with one submit action. It closes if the action succeeds, and shows the error if the action fails. */
export function FormDialog({ submit, danger, keepsEdits, onSubmit, onCancel, children, ...rest }: FormProps) {
  const common = useCommonStrings();
  const action = useAction(() => onSubmit().then((result) => result === keepOpen || rest.onClose()), { inline: true });
  const footer = (
    <>
      <Button onClick={onCancel ?? rest.onClose}>{common.cancel}</Button>
      <Button type="submit" variant={danger ? "danger" : "primary"} pending={action.pending}>{submit}</Button>
    </>
  );
  return (
    <Dialog {...rest} onSubmit={action.run} footer={footer}>
      <ReadOnlyFields value={action.pending && !keepsEdits}>{children}</ReadOnlyFields>
      {action.error && <div ref={scrollIntoView}><ErrorNotice error={action.error} /></div>}
    </Dialog>
  );
}

function scrollIntoView(element: HTMLElement | null) {
  element?.scrollIntoView({ block: "nearest" });
}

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
