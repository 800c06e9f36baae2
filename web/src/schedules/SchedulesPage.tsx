import { api, type Schedule, usePages } from "../api";
import { href, Link, useParam } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Button, EmptyState, Page, QueryView, ShowMore, StatusBadge, StatusIcon, Time } from "../ui";
import { ScheduleForm } from "./ScheduleForm";
import { useStrings } from "./strings";
import { Timing, ZonedTime } from "./Timing";

export function SchedulesPage() {
  const t = useStrings();
  const common = useCommonStrings();
  const schedules = usePages("schedules", (cursor, signal) => api.get("/api/schedules", { query: { cursor }, signal }), 10_000);
  const [adding, setAdding] = useParam("add");
  return (
    <Page title={t.schedules} actions={<Button variant="primary" icon="plus" onClick={() => setAdding("1")}>{t.add}</Button>}>
      <QueryView query={schedules} empty={<EmptyState icon="clock" title={t.none}>{t.noneHint}</EmptyState>}>
        {(items) => (
          <div className="card">
            <table className="table">
              <thead>
                <tr><th>{t.name}</th><th className="wide-only">{t.when}</th><th className="wide-only">{t.next}</th><th className="wide-only">{t.last}</th><th className="end">{common.status}</th></tr>
              </thead>
              <tbody>
                {items.map((schedule) => (
                  <tr key={schedule.name}>
                    <td>
                      <Link to={href("schedules", schedule.name)}><strong>{schedule.name}</strong></Link>
                      <div className="minor">{schedule.flow ?? schedule.agent}{schedule.to && ` → ${schedule.to}`}</div>
                      <div className="narrow-only">{nextTime(schedule)}</div>
                    </td>
                    <td className="wide-only"><Timing schedule={schedule} /></td>
                    <td className="wide-only">{nextTime(schedule) ?? "–"}</td>
                    <td className="wide-only">{schedule.last ? <span className="row"><StatusIcon status={schedule.last.outcome} /><Time at={schedule.last.at} /></span> : "–"}</td>
                    <td className="end"><StatusBadge status={schedule.status} /></td>
                  </tr>
                ))}
              </tbody>
            </table>
            <ShowMore onClick={schedules.more} />
          </div>
        )}
      </QueryView>
      {adding && <ScheduleForm onClose={() => setAdding("")} />}
    </Page>
  );
}

function nextTime({ next: [at], status, zone }: Schedule) {
  return at && status === "active" ? <><ZonedTime at={at} /><div className="minor"><Time at={at} />{zone && ` · ${zone}`}</div></> : undefined;
}
