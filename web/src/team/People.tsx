import { api, type Budget, type Schemas, usePages, useQuery } from "../api";
import { Link } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { AddEntryButton, EditEntryButton, useAfterSave } from "../setup";
import { Badge, Card, ErrorNotice, QueryView, ShowMore } from "../ui";
import { addUp, formatUsd } from "../usage/amounts";
import { BudgetMeter, useBudgets } from "../usage/Budgets";
import { Cost } from "../usage/Cost";
import { fetchUsage } from "../usage/UsageTable";
import { useStrings } from "./strings";

/** Lists the people, with what each has spent against their budgets. */
export function People() {
  const t = useStrings();
  const people = usePages("people", (cursor, signal) => api.get("/api/people", { query: { cursor }, signal }), 30_000);
  const budgets = useBudgets();
  useAfterSave(people.reload);
  useAfterSave(budgets.reload);
  const usage = useQuery("usage", (signal) => fetchUsage("month", false, signal));
  const budgetsOf = Map.groupBy(budgets.data?.filter(({ kind }) => kind === "person") ?? [], ({ account }) => account);
  const usageOf = Map.groupBy(usage.data ?? [], ({ person }) => person);
  return (
    <>
      <ErrorNotice error={budgets.error ?? usage.error} />
      <Card flush title={t.views.people} actions={<AddEntryButton small section="people" />}>
        <QueryView query={people} empty={<p className="blank">{t.noPeople}</p>}>
          {(items) => (
            <ul className="list">
              {items.map((person) => (
                <PersonItem key={person.name} person={person} budgets={budgets.data && (budgetsOf.get(person.name) ?? [])} usage={usage.data && (usageOf.get(person.name) ?? [])} />
              ))}
            </ul>
          )}
        </QueryView>
        <ShowMore onClick={people.more} />
      </Card>
    </>
  );
}

function PersonItem({ person, budgets, usage }: { person: Schemas["Person"]; budgets?: Budget[]; usage?: Schemas["UsageTotal"][] }) {
  const t = useStrings();
  const { name, full_name: fullName, email, role, ids, stored, paired } = person;
  return (
    <li className="person">
      <div>
        <div className="row wrap">
          <strong>{fullName ?? name}</strong>
          <Badge tone={role === "owner" ? "accent" : "neutral"}>{useCommonStrings().roles[role]}</Badge>
          {!stored && <EditEntryButton section="people" name={name} />}
        </div>
        <p className="minor">{[fullName && name, email, ...ids, paired ? t.paired : !stored && t.inConfig].filter(Boolean).join(" · ")}</p>
        <Link className="person-tokens" to={`/access?person=${encodeURIComponent(name)}`}>{t.credentials}</Link>
      </div>
      <div className="stack minor">
        {usage && <p>{t.lastMonth}<strong>{usage.length > 0 ? <Cost total={addUp(usage)} /> : formatUsd(0)}</strong>{budgets?.length === 0 && ` · ${t.noBudget}`}</p>}
        {budgets?.map((budget) => <BudgetMeter key={`${budget.period} ${budget.unit}`} budget={budget} />)}
      </div>
    </li>
  );
}
