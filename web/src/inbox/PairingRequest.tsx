import "./inbox.css";
import { api, type Pairing, useAction } from "../api";
import { Button, Time, toast } from "../ui";
import { useStrings } from "./strings";
import { useInbox } from "./useInbox";

/** A list item for an unknown sender who has asked for access. */
export function PairingRequest({ pairing: { channel, sender, code = "", expires } }: { pairing: Pairing }) {
  const t = useStrings();
  const inbox = useInbox();
  const approve = useAction(async () => {
    await api.post("/api/pairings", { body: { code } }).finally(inbox.reload);
    toast(t.paired(sender));
  });
  const refuse = useAction(() => api.delete("/api/pairings/{channel}/{id}", { path: { channel, id: sender } }).finally(inbox.reload));
  return (
    <li className="pairing">
      <div className="grow">
        <strong>{channel}/{sender}</strong>
        <p className="minor">{t.code} <code>{code}</code>{expires && <> · {t.expires} <Time at={expires} /></>}</p>
      </div>
      <div className="answers">
        <Button variant="primary" icon="check" pending={approve.pending} onClick={approve.run}>{t.letIn}</Button>
        <Button variant="danger" pending={refuse.pending} onClick={refuse.run}>{t.refuse}</Button>
      </div>
    </li>
  );
}
