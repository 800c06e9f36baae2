import { Component, type ReactNode } from "react";
import { asError } from "../api";
import { Button, Empty, Page } from "../ui";
import { useStrings } from "./strings";

/** Keeps the sidebar usable when a page throws. That happens, for example, when an upgrade has replaced the page's script files. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError = (thrown: unknown) => ({ error: asError(thrown) });

  render() {
    return this.state.error ? <Crashed error={this.state.error} /> : this.props.children;
  }
}

function Crashed({ error }: { error: Error }) {
  const t = useStrings();
  return (
    <Page title={t.crashed}>
      <Empty icon="alert" title={error.message} action={<Button onClick={() => location.reload()}>{t.reload}</Button>} />
    </Page>
  );
}
