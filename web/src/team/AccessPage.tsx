import "./team.css";
import { useState } from "react";
import { api, fetchAll, type Schemas, useCan, useQuery } from "../api";
import { clearKey } from "../api/session";
import { useParam } from "../lib/router";
import { Badge, Button, Card, FormDialog, Page, QueryView, Select, ShowMore, Time } from "../ui";
import { NewToken } from "./NewToken";
import { useStrings } from "./strings";

type Token = Schemas["Token"];

const rowsAtOnce = 50;

/** Lists a person's tokens and sessions, or everyone's for an owner. */
export function AccessPage() {
  const t = useStrings();
  const isOwner = useCan("administer");
  const query = useQuery("tokens", (signal) => fetchAll((page) => api.get("/api/tokens", { query: page, signal })), 30_000);
  const [person, setPerson] = useParam("person");
  const [creating, setCreating] = useState(false);
  const people = [...new Set([person, ...(query.data?.map((token) => token.person) ?? [])])].filter(Boolean).sort();
  const actions = (
    <>
      {isOwner && <Select hideLabel label={t.person} value={person} onChange={setPerson} options={[{ value: "", label: t.everyone }, ...people]} />}
      <Button variant="primary" icon="plus" onClick={() => setCreating(true)}>{t.newToken}</Button>
    </>
  );
  return (
    <Page title={t.access} actions={actions}>
      <QueryView query={query}>
        {(all) => (["token", "session"] as const).map((kind) => (
          <TokenList key={kind} kind={kind} tokens={all.filter((token) => token.kind === kind && (!isOwner || !person || token.person === person))} onChange={query.reload} />
        ))}
      </QueryView>
      {creating && <NewToken person={isOwner ? person : ""} onCreated={query.reload} onClose={() => setCreating(false)} />}
    </Page>
  );
}

function TokenList({ kind, tokens, onChange }: { kind: Token["kind"]; tokens: Token[]; onChange: () => void }) {
  const t = useStrings();
  const [limit, setLimit] = useState(rowsAtOnce);
  const newestFirst = tokens.toSorted((a, b) => Date.parse(b.created) - Date.parse(a.created));
  return (
    <Card flush title={t.kinds[kind]}>
      {tokens.length === 0 && <p className="blank">{t.noneOfKind[kind]}</p>}
      <ul className="list">{newestFirst.slice(0, limit).map((token) => <TokenItem key={token.id} token={token} onChange={onChange} />)}</ul>
      {tokens.length > limit && <ShowMore onClick={() => setLimit(limit * 4)} />}
    </Card>
  );
}

function TokenItem({ token: { id, kind, person, note, created, expires, used, current }, onChange }: { token: Token; onChange: () => void }) {
  const t = useStrings();
  const isOwner = useCan("administer");
  const [confirming, setConfirming] = useState(false);
  const revoke = () => api.delete("/api/tokens/{id}", { path: { id } }).then(current ? clearKey : onChange);
  const name = [isOwner && person, note].filter(Boolean).join(" · ") || id;
  return (
    <li className="row">
      <div className="grow">
        <div className="row wrap"><strong className="verbatim">{name}</strong>{current && <Badge tone="accent">{t.thisBrowser}</Badge>}</div>
        <div className="token-facts minor">
          {name !== id && <code>{id}</code>}
          <span>{t.created}<Time at={created} /></span>
          <span>{used ? <>{t.used}<Time at={used} /></> : t.unused}</span>
          <span>{expires ? <>{t.expires}<Time at={expires} /></> : t.noExpiry}</span>
        </div>
      </div>
      <Button small variant="danger" onClick={() => setConfirming(true)}>{t.revoke[kind]}</Button>
      {confirming && (
        <FormDialog danger title={t.revokeTitle[kind]} submit={t.revoke[kind]} onSubmit={revoke} onClose={() => setConfirming(false)}>
          <p className="verbatim"><strong>{name}</strong></p>
          <p>{current ? t.revokeOwnHint : t.revokeHint[kind]}</p>
        </FormDialog>
      )}
    </li>
  );
}
