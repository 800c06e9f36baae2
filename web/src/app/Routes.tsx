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
import { EmptyState, LinkButton, Page, Restricted } from "../ui";
import { UsagePage } from "../usage/UsagePage";
import { sections } from "./sections";
import { useStrings } from "./strings";

const FlowsPage = lazy(async () => ({ default: (await import("../flows")).FlowsPage }));
const ChangesPage = lazy(async () => ({ default: (await import("../review/ChangesPage")).ChangesPage }));
const SchedulePage = lazy(async () => ({ default: (await import("../schedules")).SchedulePage }));
const SchedulesPage = lazy(async () => ({ default: (await import("../schedules")).SchedulesPage }));
const AccessPage = lazy(async () => ({ default: (await import("../team")).AccessPage }));
const TeamPage = lazy(async () => ({ default: (await import("../team")).TeamPage }));
const ProjectsPage = lazy(async () => ({ default: (await import("../setup/pages")).ProjectsPage }));
const TriggersPage = lazy(async () => ({ default: (await import("../setup/pages")).TriggersPage }));

export function Routes() {
  const t = useStrings();
  const [first = "home", id, view] = pathSegments(usePath());
  const section = sections.find(({ name }) => name === first);
  if (!section) return <NotFound />;
  return <Restricted title={t[section.name]} needs={section.needs}><Section name={section.name} id={id} view={view} /></Restricted>;
}

function Section({ name, id, view }: { name: (typeof sections)[number]["name"]; id?: string; view?: string }) {
  if (id && view === "changes" && (name === "chat" || name === "runs")) return <ChangesPage key={`${name} ${id}`} kind={name} id={id} />;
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
    case "access":
      return <AccessPage />;
    case "team":
      return <TeamPage view={id} />;
    case "agents":
      return <AgentsPage />;
    case "channels": // The paths below /channels are the platforms' callbacks, not pages.
      return <ChannelsPage />;
    case "projects":
      return <ProjectsPage />;
    case "triggers":
      return <TriggersPage />;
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
