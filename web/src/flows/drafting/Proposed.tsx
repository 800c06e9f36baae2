import type { ReactNode } from "react";
import { api, type Schemas, useQuery } from "../../api";
import { Markdown } from "../../markdown/Markdown";
import { Loaded, Notice, Select } from "../../ui";
import { useAgents } from "../forms/references";
import { useStrings } from "./strings";

export type Proposal = Schemas["Proposal"];

/** Loads the proposal of a run that has succeeded. */
export function Proposed({ run, children }: { run: string; children: (proposal: Proposal) => ReactNode }) {
  return <Loaded query={useQuery(run, (signal) => api.get("/api/runs/{id}/proposal", { path: { id: run }, signal }))}>{children}</Loaded>;
}

/** Shows the agent's summary of a proposal, and Errand's warnings about it. */
export function Remarks({ proposal: { made, answer, summary, warnings } }: { proposal: Proposal }) {
  return (
    <>
      {made === "matching" ? <Notice>{summary}</Notice> : <Markdown text={answer ?? summary ?? ""} />}
      {!!warnings?.length && <Notice tone="warn">{warnings.map(({ message }, i) => <p key={i}>{message}</p>)}</Notice>}
    </>
  );
}

export function AuthorSelect(props: { value: string; onChange: (agent: string) => void; hideLabel?: boolean }) {
  const t = useStrings();
  return <Select {...props} label={t.agent} options={[{ value: "", label: t.anyAgent }, ...useAgents()]} />;
}
