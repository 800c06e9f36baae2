import { api, useAction, useCan, useMe, usePages, useQuery } from "../api";
import { href, Link, navigate, useParam } from "../lib/router";
import { Button, Card, Notice, Page, QueryView, RemoveButton, ShowMore, StatusBadge, Time } from "../ui";
import { ScheduleForm } from "./ScheduleForm";
import { ScheduleSettings } from "./ScheduleSettings";
import { useStrings } from "./strings";
import { ZonedTime } from "./Timing";

export function SchedulePage({ name }: { name: string }) {
  const t = useStrings();
  const path = { id: name };
  const query = useQuery(name, (signal) => api.get("/api/schedules/{id}", { path, signal }), 10_000);
  const loaded = query.data;
  const [me, isOwner] = [useMe(), useCan("administer")];
  // A schedule uses its person's rights and budget, so the others in its group can only pause and remove it.
  const isOwn = isOwner || loaded?.owner === me.name;
  const [editing, setEditing] = useParam("edit");
  const paused = loaded?.status === "paused";
  const toggle = useAction(() => api.post(paused ? "/api/schedules/{id}/resume" : "/api/schedules/{id}/pause", { path }).then(query.reload));
  const runNow = useAction(async () => navigate(href("runs", (await api.post("/api/schedules/{id}/run", { path })).id)));
  const remove = () => api.delete("/api/schedules/{id}", { path }).then(() => navigate("/schedules", { replace: true }));
  function closeForm() {
    setEditing("");
    query.reload();
  }

  const actions = loaded && (
    <>
      {loaded.stored && <RemoveButton label={t.remove(name)} onRemove={remove}>{t.removeHint}</RemoveButton>}
      {loaded.stored && isOwn && <Button icon="edit" onClick={() => setEditing("1")}>{t.edit}</Button>}
      {loaded.status !== "done" && <Button icon={paused ? "play" : "pause"} pending={toggle.pending} onClick={toggle.run}>{paused ? t.resume : t.pause}</Button>}
      {isOwn && <Button variant="primary" icon="play" pending={runNow.pending} onClick={runNow.run}>{t.runNow}</Button>}
    </>
  );
  return (
    <Page title={name} parent={{ to: "/schedules", label: t.schedules }} badge={loaded && <StatusBadge status={loaded.status} />} actions={actions}>
      <QueryView query={query}>
        {(schedule) => (
          <>
            {schedule.reason && <Notice tone="warn">{schedule.reason}</Notice>}
            <div className="halves">
              <ScheduleSettings title={t.settings} schedule={schedule} />
              <Card title={t.nextTimes} actions={<span className="minor">{schedule.zone ?? t.serverZone}</span>}>
                {paused || schedule.next.length === 0 ? (
                  <p className="muted">{t.noNext}</p>
                ) : (
                  schedule.next.map((at) => <div key={at} className="row numeric"><span className="grow"><ZonedTime at={at} /></span><span className="minor"><Time at={at} /></span></div>)
                )}
              </Card>
            </div>
            <History name={name} />
            {editing && schedule.stored && isOwn && <ScheduleForm schedule={schedule} onClose={closeForm} />}
          </>
        )}
      </QueryView>
    </Page>
  );
}

function History({ name }: { name: string }) {
  const t = useStrings();
  const ticks = usePages(name, (cursor, signal) => api.get("/api/schedules/{id}/ticks", { path: { id: name }, query: { cursor, limit: 20 }, signal }), 5000);
  return (
    <Card flush title={t.history}>
      <QueryView query={ticks} empty={<p className="blank">{t.noHistory}</p>}>
        {(items) => (
          <table className="table">
            <thead><tr><th>{t.time}</th><th>{t.outcome}</th><th>{t.note}</th></tr></thead>
            <tbody>
              {items.map(({ at, outcome, run, reason, manual, count }) => (
                <tr key={at}>
                  <td className="numeric">{run ? <Link to={href("runs", run)}><ZonedTime at={at} /></Link> : <ZonedTime at={at} />}</td>
                  <td><StatusBadge status={outcome} /></td>
                  <td className="minor">{[manual && t.manual, count > 1 && t.times(count), reason].filter(Boolean).join(" · ")}</td>
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </QueryView>
      <ShowMore onClick={ticks.more} />
    </Card>
  );
}
