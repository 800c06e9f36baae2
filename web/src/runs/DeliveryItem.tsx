import { api, type Delivery, useAction, useCan } from "../api";
import { href, Link } from "../lib/router";
import { Button, Icon, RemoveButton, StatusBadge, Time } from "../ui";
import { useStrings } from "./strings";

/** A list item for a message to a chat. `linked` adds a link to the message's run. */
export function DeliveryItem({ delivery, linked, onChange }: { delivery: Delivery; linked?: boolean; onChange: () => void }) {
  const t = useStrings();
  const { id, status, to, text, file, error, run } = delivery;
  const resend = useAction(() => api.post("/api/deliveries/{id}/resend", { path: { id } }).then(onChange));
  const dismiss = () => api.delete("/api/deliveries/{id}", { path: { id } }).then(onChange);
  const isOwner = useCan("administer");
  const unconfirmed = status === "unknown" || status === "held";
  return (
    <li className="delivery">
      <div className="grow">
        <div className="row wrap">
          <strong className="truncate">{to}</strong>
          <StatusBadge status={status} />
          <span className="minor"><Time at={delivery.ended ?? delivery.created} /></span>
          {linked && run && <Link to={href("runs", run)}>{t.openRun}</Link>}
        </div>
        <p className="row muted">{file && <Icon name="file" />}<span className="truncate">{text.slice(0, 300)}</span></p>
        {error && <p className="run-error">{error}</p>}
        {isOwner && unconfirmed && <p className="minor">{t.resendHint}</p>}
      </div>
      {isOwner && (unconfirmed || status === "dead") && <Button icon="repeat" pending={resend.pending} onClick={resend.run}>{t.resend}</Button>}
      {isOwner && (unconfirmed || status === "dead") && <RemoveButton label={t.dismiss(to)} onRemove={dismiss}>{t.dismissAbout}</RemoveButton>}
    </li>
  );
}
