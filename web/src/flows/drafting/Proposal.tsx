import type { ReactNode } from "react";
import { api, type Schemas, useQuery } from "../../api";
import { Markdown } from "../../markdown/Markdown";
import { Notice, QueryView, Select } from "../../ui";
import { useAgents } from "../forms/referenceFields";
import { useStrings } from "./strings";

export type Proposal = Schemas["Proposal"];

/** Loads the proposal of a run that has succeeded. */
export function ProposalLoader({ run, children }: { run: string; children: (proposal: Proposal) => ReactNode }) {
  return <QueryView query={useQuery(run, (signal) => api.get("/api/runs/{id}/proposal", { path: { id: run }, signal }))}>{children}</QueryView>;
}

/** Shows the agent's summary of a proposal, and Errand's warnings about it. */
export function ProposalSummary({ proposal: { made, answer, summary, warnings } }: { proposal: Proposal }) {
  return (
    <>
      {made === "matching" ? <Notice>{summary}</Notice> : <Markdown text={answer ?? summary ?? ""} />}
      {!!warnings?.length && <Notice tone="warn">{warnings.map(({ message }, i) => <p key={i}>{message}</p>)}</Notice>}
    </>
  );
}

export function AgentSelect(props: { value: string; onChange: (agent: string) => void; hideLabel?: boolean }) {
  const t = useStrings();
  return <Select {...props} label={t.agent} options={[{ value: "", label: t.anyAgent }, ...useAgents()]} />;
}
