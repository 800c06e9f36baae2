import { lazy } from "react";
import { AgentsPage } from "../agents/AgentsPage";
import { ChannelsPage } from "../channels/ChannelsPage";
import { ChatPage } from "../chat/ChatPage";
import { HomePage } from "../home/HomePage";
import { InboxPage } from "../inbox/InboxPage";
import { pathSegments, usePath } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { RunPage } from "../runs/RunPage";
import { RunsPage } from "../runs/RunsPage";
import { SchedulePage } from "../schedules/SchedulePage";
import { SchedulesPage } from "../schedules/SchedulesPage";
import { EmptyState, LinkButton, Page, Restricted } from "../ui";
import { UsagePage } from "../usage/UsagePage";
import { sections } from "./sections";
import { useStrings } from "./strings";

const FlowsPage = lazy(async () => ({ default: (await import("../flows")).FlowsPage }));

export function Routes() {
  const t = useStrings();
  const [first = "home", id] = pathSegments(usePath());
  const section = sections.find(({ name }) => name === first);
  if (!section) return <NotFound />;
  return <Restricted title={t[section.name]} needs={section.needs}><Section name={section.name} id={id} /></Restricted>;
}

function Section({ name, id }: { name: (typeof sections)[number]["name"]; id?: string }) {
  switch (name) {
    case "home":
      return <HomePage />;
    case "chat":
      return <ChatPage name={id} />;
    case "inbox":
      return <InboxPage />;
    case "runs":
      return id ? <RunPage key={id} id={id} /> : <RunsPage />;
    case "flows":
      return <FlowsPage />;
    case "schedules":
      return id ? <SchedulePage key={id} name={id} /> : <SchedulesPage />;
    case "usage":
      return <UsagePage />;
    case "agents":
      return <AgentsPage />;
    case "channels": // The paths below /channels are the platforms' callbacks, not pages.
      return <ChannelsPage />;
  }
}

function NotFound() {
  const t = useStrings();
  return (
    <Page title={t.notFound}>
      <EmptyState icon="search" title={useCommonStrings().notFound} action={<LinkButton to="/">{t.home}</LinkButton>} />
    </Page>
  );
}
