import { useAction, useMe } from "../api";
import { request } from "../api/client";
import { clearKey } from "../api/session";
import { useCommonStrings } from "../lib/strings";
import { IconButton } from "../ui";
import { useStrings } from "./strings";

/** Shows who is signed in, with the button that signs them out. */
export function Account() {
  const t = useStrings();
  const { name, full_name, email, role } = useMe();
  const signOut = useAction(() => request("DELETE", "/signin").then(clearKey));
  return (
    <div className="account row" role="group" aria-label={t.account}>
      <div className="grow">
        <strong className="truncate" title={[full_name, name, email].filter(Boolean).join(" · ")}>{full_name ?? name}</strong>
        <span className="minor">{useCommonStrings().roles[role]}</span>
      </div>
      <IconButton icon="exit" label={t.signOut} pending={signOut.pending} onClick={signOut.run} />
    </div>
  );
}
