import "./usage.css";
import { api, fetchAll, type Schemas, useMe, useQuery } from "../api";
import { useLocale } from "../lib/i18n";
import { useParam } from "../lib/router";
import { day } from "../lib/time";
import { Card, QueryView, Select, Tabs } from "../ui";
import { addUp } from "./amounts";
import { Cost } from "./Cost";
import { useStrings } from "./strings";

type Usage = Schemas["UsageTotal"];
type Grouping = "person" | "agent" | "day";

const daysInPeriod = { day: 1, week: 7, month: 30, all: 0 };
const periods = ["day", "week", "month", "all"] as const;

export function fetchUsage(period: keyof typeof daysInPeriod, byDay: boolean, signal: AbortSignal) {
  const since = daysInPeriod[period] ? new Date(Date.now() - daysInPeriod[period] * day).toISOString() : undefined;
  return fetchAll((query) => api.get("/api/usage", { query: { ...query, since, by_day: byDay }, signal }));
}

/** Groups rows by a field. Names are sorted from A to Z, and days from the newest. */
function groupBy(rows: Usage[], field: Grouping): [name: string, rows: Usage[]][] {
  const groups = [...Map.groupBy(rows, (row) => row[field] ?? "")].sort(([a], [b]) => a.localeCompare(b));
  return field === "day" ? groups.reverse() : groups;
}

export function UsageTable() {
  const t = useStrings();
  // A member's usage is only their own.
  const groupings: [Grouping, ...Grouping[]] = useMe().role === "member" ? ["agent", "day"] : ["person", "agent", "day"];
  const [periodParam, setPeriod] = useParam("period");
  const [groupingParam, setGrouping] = useParam("by");
  const period = periods.find((known) => known === periodParam) ?? "week";
  const grouping = groupings.find((known) => known === groupingParam) ?? groupings[0];
  const byDay = grouping === "day";
  const usage = useQuery(`${period} ${byDay}`, (signal) => fetchUsage(period, byDay, signal));
  const controls = (
    <div className="row wrap">
      <Tabs label={t.groupBy} value={grouping} onChange={setGrouping} tabs={groupings.map((value) => ({ value, label: t.groupings[value] }))} />
      <Select hideLabel label={t.period} value={period} onChange={setPeriod} options={periods.map((value) => ({ value, label: t.periods[value] }))} />
    </div>
  );
  return (
    <Card flush title={t.spent} actions={controls}>
      <QueryView query={usage} empty={<p className="blank">{t.noUsage}</p>}>
        {(rows) => (
          <>
            <table className="table usage">
              <thead>
                <tr>
                  <th>{t.groupings[grouping]}</th>
                  {[t.runs, t.tokensIn, t.tokensOut].map((name) => <th key={name} className="end wide-only">{name}</th>)}
                  {[t.tokens, t.cost].map((name) => <th key={name} className="end">{name}</th>)}
                </tr>
              </thead>
              {groupBy(rows, grouping).map(([name, group]) => (
                <tbody key={name}>
                  <Row name={name} rows={group} />
                  {grouping === "person" && group.map((row) => <Row key={row.agent} className="usage-part" name={row.agent} rows={[row]} />)}
                </tbody>
              ))}
              <tfoot><Row name={t.total} rows={rows} /></tfoot>
            </table>
            {addUp(rows).known !== "all" && <p className="card-foot minor">{t.unknownHint}</p>}
          </>
        )}
      </QueryView>
    </Card>
  );
}

function Row({ name, rows, className }: { name: string; rows: Usage[]; className?: string }) {
  const t = useStrings();
  const locale = useLocale();
  const total = addUp(rows);
  const tokens = (n: number) => (total.input + total.output > 0 ? n.toLocaleString(locale) : <span className="muted">{t.unknown}</span>);
  return (
    <tr className={className}>
      <th scope="row">{name}</th>
      <td className="end wide-only">{rows.reduce((sum, { runs }) => sum + runs, 0).toLocaleString(locale)}</td>
      <td className="end wide-only">{tokens(total.input)}</td>
      <td className="end wide-only">{tokens(total.output)}</td>
      <td className="end">{tokens(total.input + total.output)}</td>
      <td className="end"><Cost total={total} /></td>
    </tr>
  );
}
