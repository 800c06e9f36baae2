import "./drafting.css";
import { type ReactNode, useState } from "react";
import { api, useAction } from "../../api";
import { href, navigate, useParam } from "../../lib/router";
import { useUnsent } from "../../lib/unsent";
import { Button, Card, ErrorNotice, LinkButton, Page, TextArea } from "../../ui";
import { useStrings as useLibraryStrings } from "../library/strings";
import { LiveRun } from "../testing/LiveRun";
import { DocumentDrop } from "./DocumentDrop";
import type { SourceDocument } from "./documents";
import { DraftReview } from "./DraftReview";
import { AgentSelect, ProposalLoader } from "./Proposal";
import { useStrings } from "./strings";

const form = "/flows?draft=new";

/** Asks for a goal or a document, shows the drafting run live, and then shows the proposed flow. */
export function DraftPage() {
  const t = useStrings();
  const { flows } = useLibraryStrings();
  const [run] = useParam("draft");
  const [goal, setGoal] = useUnsent("goal");
  const [agent, setAgent] = useState("");
  const [document, setDocument] = useState<SourceDocument>();
  const start = useAction(async () => {
    const { id } = await api.post("/api/flow-drafts", { body: { goal, agent, document: document?.content } });
    navigate(`/flows?draft=${id}`);
  }, { inline: true });

  const page = (body: ReactNode, actions?: ReactNode) => <Page fill title={t.title} parent={{ to: href("flows"), label: flows }} actions={actions}>{body}</Page>;
  if (run !== "new") {
    const review = () => <ProposalLoader run={run}>{(proposal) => <DraftReview proposal={proposal} />}</ProposalLoader>;
    return page(<LiveRun key={run} id={run} about={t.about} resultOnly>{review}</LiveRun>, <LinkButton icon="back" to={form}>{t.again}</LinkButton>);
  }
  return page(
    <div className="page-body">
      <div className="page-column flow-request">
        <Card title={t.goal}>
          <TextArea label={t.goal} hideLabel hint={t.goalHint} placeholder={t.goalSample} rows={5} value={goal} onChange={setGoal} />
          <DocumentDrop document={document} onChange={setDocument} />
          <AgentSelect value={agent} onChange={setAgent} />
          <ErrorNotice error={start.error} />
          <div className="row">
            <Button variant="primary" icon="spark" disabled={!goal.trim() && !document} pending={start.pending} onClick={start.run}>{t.start}</Button>
            <p className="field-hint">{t.about}</p>
          </div>
        </Card>
      </div>
    </div>,
  );
}
