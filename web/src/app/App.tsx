import "./app.css";
import { Suspense, useEffect, useRef } from "react";
import { api, isConnecting, useQuery, useStatus } from "../api";
import { connection } from "../api/session";
import { MeContext } from "../api/useMe";
import { StatusContext } from "../api/useStatus";
import { useQuestionNotifications } from "../inbox/notifications";
import { InboxContext, usePollInbox } from "../inbox/useInbox";
import { serverLanguage } from "../lib/i18n";
import { pathSegments, usePath, useTitle } from "../lib/router";
import { useStore } from "../lib/store";
import { SetupDialog } from "../setup";
import { Code, Loading, Notice, QueryView } from "../ui";
import { Toasts } from "../ui/Toasts";
import { ErrorBoundary } from "./ErrorBoundary";
import logo from "./logo.svg";
import { Routes } from "./Routes";
import { Sidebar } from "./Sidebar";
import { useStrings } from "./strings";

export function App() {
  return useStore(connection) === "signed-out" ? <SignedOut /> : <SignedIn />;
}

/** Loads the person first, because their role decides which requests the page may make. A new role starts the page afresh. */
function SignedIn() {
  const query = useQuery("me", (signal) => api.get("/api/me", { signal }), 10_000);
  return <QueryView query={query}>{(me) => <MeContext value={me}><AppShell key={`${me.name} ${me.role}`} /></MeContext>}</QueryView>;
}

function AppShell() {
  const t = useStrings();
  const path = usePath();
  const inbox = usePollInbox(path === "/inbox" ? 3000 : 15_000);
  useQuestionNotifications(inbox.questions.reload);
  const status = useQuery("status", (signal) => api.get("/api/status", { signal }), ({ channels }) => (channels.some(isConnecting) ? 1000 : 10_000));
  const configuredLanguage = status.data?.language;
  useEffect(() => configuredLanguage && serverLanguage.set(configuredLanguage), [configuredLanguage]);

  // If navigation removes the focused element, move the focus to the new page, for keyboard users.
  const main = useRef<HTMLElement>(null);
  const previousPath = useRef(path);
  useEffect(() => {
    if (previousPath.current !== path && document.activeElement === document.body) main.current?.focus();
    previousPath.current = path;
  }, [path]);

  return (
    <StatusContext value={status}>
      <InboxContext value={inbox}>
        <div className="frame">
          <a className="skip button" href="#content">{t.skip}</a>
          <Sidebar />
          <main id="content" ref={main} tabIndex={-1}>
            <Banners />
            <ErrorBoundary key={pathSegments(path)[0]}>
              <Suspense fallback={<Loading />}>
                <Routes />
              </Suspense>
              <SetupDialog />
            </ErrorBoundary>
            <Toasts />
          </main>
        </div>
      </InboxContext>
    </StatusContext>
  );
}

/** Shows problems of the whole installation above every page. */
function Banners() {
  const t = useStrings();
  const down = useStore(connection) === "down";
  const status = useStatus().data;
  return (
    <div className="banners" aria-live="polite">
      {down && <Notice tone="warn">{t.reconnecting}</Notice>}
      {status?.storage_problem && <Notice tone="danger">{t.storageProblem} {status.storage_problem}</Notice>}
      {status?.config_problem && <Notice tone="warn">{t.configProblem} <code>{status.config_problem}</code></Notice>}
    </div>
  );
}

function SignedOut() {
  const t = useStrings();
  useTitle(t.signedOut);
  return (
    <main className="signed-out card card-body stack">
      <img src={logo} alt="Errand" width={32} height={32} />
      <h1>{t.signedOut}</h1>
      <p className="muted">{t.signInAgain}</p>
      <p className="muted">{t.textKept}</p>
      <p className="muted">{t.ownerSignIn}</p>
      <Code value="errand status" />
      <a className="button plain" href="/signin">{t.signIn}</a>
    </main>
  );
}
