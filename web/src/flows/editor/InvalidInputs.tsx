import { useStore } from "../../lib/store";
import { Button, Notice } from "../../ui";
import type { EditorSession } from "../model/session.ts";
import { useStrings } from "./strings";

/** Lists the fields whose text is not in the flow because it is invalid. Such a field may be in a form that is closed. */
export function InvalidInputs({ session }: { session: EditorSession }) {
  const t = useStrings();
  return useStore(session.invalid).map((input) => (
    <Notice key={`${input.owner}\n${input.label}`} tone="warn" action={<Button small onClick={() => session.dropInvalid(input)}>{t.discard}</Button>}>
      {t.invalidInput(input.owner ? `${input.owner} · ${input.label}` : input.label)} <code>{input.value.slice(0, 80)}</code>
    </Notice>
  ));
}
