import { Component, type ReactNode } from "react";
import { asError } from "../api";
import { Button, EmptyState, Page } from "../ui";
import { useStrings } from "./strings";

/** Keeps the sidebar usable when a page throws. That happens, for example, when an upgrade has replaced the page's script files. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (caught: unknown) => ({ error: asError(caught) });

  render() {
    return this.state.error ? <CrashPage error={this.state.error} /> : this.props.children;
  }
}

function CrashPage({ error }: { error: Error }) {
  const t = useStrings();
  return (
    <Page title={t.crashed}>
      <EmptyState icon="alert" title={error.message} action={<Button onClick={() => location.reload()}>{t.reload}</Button>} />
    </Page>
  );
}
