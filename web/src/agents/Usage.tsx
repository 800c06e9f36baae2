import { api, usePages } from "../api";
import { useLocale } from "../lib/i18n";
import { useParam } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { day } from "../lib/time";
import { Card, QueryView, ShowMore, Tabs } from "../ui";
import { useStrings } from "./strings";

const daysInPeriod = { day: 1, week: 7, month: 30, all: 0 };
const periods = ["day", "week", "month", "all"] as const;

function fetchUsage(period: keyof typeof daysInPeriod, cursor: string, signal: AbortSignal) {
  const since = daysInPeriod[period] ? new Date(Date.now() - daysInPeriod[period] * day).toISOString() : undefined;
  return api.get("/api/usage", { query: { since, cursor }, signal });
}

export function Usage() {
  const t = useStrings();
  const common = useCommonStrings();
  const locale = useLocale();
  const [periodParam, setPeriod] = useParam("period");
  const period = periods.find((known) => known === periodParam) ?? "week";
  const usage = usePages(period, (cursor, signal) => fetchUsage(period, cursor, signal));
  return (
    <Card flush title={t.usage} actions={<Tabs label={t.period} value={period} onChange={setPeriod} tabs={periods.map((value) => ({ value, label: t.periods[value] }))} />}>
      <QueryView query={usage} empty={<p className="blank">{t.noUsage}</p>}>
        {(rows) => (
          <table className="table">
            <thead>
              <tr><th>{t.person}</th><th>{common.agent}</th>{[t.runs, t.tokensIn, t.tokensOut].map((name) => <th key={name} className="end">{name}</th>)}</tr>
            </thead>
            <tbody>
              {rows.map(({ person, agent, runs, input_tokens, output_tokens }) => (
                <tr key={`${person} ${agent}`}>
                  <td>{person}</td>
                  <td>{agent}</td>
                  {[runs, input_tokens, output_tokens].map((n, i) => <td key={i} className="end numeric">{n.toLocaleString(locale)}</td>)}
                </tr>
              ))}
            </tbody>
          </table>
        )}
      </QueryView>
      <ShowMore onClick={usage.more} />
    </Card>
  );
}
