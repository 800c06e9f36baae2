import type { ReactNode } from "react";
import { ApiError, hasStatus } from "../api/client";
import type { Query } from "../api/useQuery";
import { useCommonStrings } from "../lib/strings";
import type { Tone } from "./Badge";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

export function EmptyState({ icon, title, action, children }: { icon: IconName; title: string; action?: ReactNode; children?: ReactNode }) {
  return (
    <div className="empty">
      <span className="empty-icon"><Icon name={icon} size={22} /></span>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}

/** A spinner. CSS delays it briefly, so that it does not flash when the response is fast. */
export function Loading() {
  return (
    <div className="loading" role="status">
      <Icon name="running" /> {useCommonStrings().loading}
    </div>
  );
}

export function ErrorState({ error, onRetry }: { error: Error; onRetry?: () => void }) {
  const common = useCommonStrings();
  const missing = hasStatus(error, 404);
  return (
    <div role="alert">
      <EmptyState icon={missing ? "search" : "alert"} title={missing ? common.notFound : common.failed} action={onRetry && !missing && <Button onClick={onRetry}>{common.retry}</Button>}>
        {error.message}
      </EmptyState>
    </div>
  );
}

/** Renders a query's data, or else a spinner or the query's error. `empty` is shown instead of a list with no items. */
export function QueryView<T>({ query, empty, children }: { query: Query<T>; empty?: ReactNode; children: (data: T) => ReactNode }) {
  if (empty && Array.isArray(query.data) && query.data.length === 0) return empty;
  if (query.data !== undefined) return children(query.data);
  return query.error ? <ErrorState error={query.error} onRetry={query.reload} /> : <Loading />;
}

export function Notice({ tone = "info", action, children }: { tone?: Tone; action?: ReactNode; children: ReactNode }) {
  return (
    <div className={`notice tone-${tone}`} role={tone === "danger" ? "alert" : undefined}>
      <Icon name={tone === "ok" ? "succeeded" : tone === "warn" || tone === "danger" ? "alert" : "info"} />
      <div className="grow">{children}</div>
      {action}
    </div>
  );
}

/** Shows an error and its faults. It renders nothing if there is no error. */
export function ErrorNotice({ error }: { error?: Error }) {
  if (!error) return null;
  const faults = error instanceof ApiError ? error.faults : [];
  return (
    <Notice tone="danger">
      {error.message}
      {faults.map((fault, i) => <div key={i}><code>{fault.location}</code> {fault.message}</div>)}
    </Notice>
  );
}
