import "./usage.css";
import { api, type Budget, fetchAll, useQuery } from "../api";
import { useLocale } from "../lib/i18n";
import { formatTime } from "../lib/time";
import { Badge, Card, ErrorNotice, Notice } from "../ui";
import { formatUsd } from "./amounts";
import { useStrings } from "./strings";

/** Polls the budgets that the person may see: their own, or all of them for an owner. */
export const useBudgets = () => useQuery("budgets", (signal) => fetchAll((query) => api.get("/api/budgets", { query, signal })), 60_000);

/** Like the server, this allows for the rounding of sums of money. */
const hasReached = ({ used, limit }: Budget, share: number) => used >= limit * share * (1 - 1e-9);
const isUsedUp = (budget: Budget) => hasReached(budget, 1);
const isLow = (budget: Budget) => hasReached(budget, 0.8);

function useDescribeBudget() {
  const t = useStrings();
  const locale = useLocale();
  return ({ kind, account, period, unit, used, limit, resets }: Budget) => ({
    name: t.budgetOf(kind === "agent" ? t.agentNamed(account) : account, period),
    use: unit === "usd" ? t.usedOf(formatUsd(used), formatUsd(limit)) : t.tokensOf(used.toLocaleString(locale), limit.toLocaleString(locale)),
    resets: t.resets(formatTime(resets, locale)),
  });
}

/** Lists the budgets. It renders nothing if there are none. */
export function BudgetList() {
  const t = useStrings();
  const { data: budgets, error } = useBudgets();
  if (!budgets?.length) return <ErrorNotice error={error} />;
  return (
    <Card flush title={t.budgets}>
      <ul className="list">
        {budgets.map((budget) => <li key={[budget.kind, budget.account, budget.period, budget.unit].join()}><BudgetMeter budget={budget} /></li>)}
      </ul>
      {budgets.some(({ unit }) => unit === "usd") && <p className="card-foot minor">{t.unpriced}</p>}
    </Card>
  );
}

export function BudgetMeter({ budget }: { budget: Budget }) {
  const t = useStrings();
  const { name, use, resets } = useDescribeBudget()(budget);
  const tone = isUsedUp(budget) ? "danger" : isLow(budget) ? "warn" : "accent";
  return (
    <div className={`budget tone-${tone}`}>
      <div className="row wrap">
        <strong>{name}</strong>
        {isLow(budget) && <Badge tone={tone}>{isUsedUp(budget) ? t.usedUp : t.low}</Badge>}
      </div>
      <progress aria-label={name} value={budget.used} max={budget.limit} />
      <div className="row wrap"><span>{use}</span><span className="minor">{resets}</span></div>
    </div>
  );
}

/** Warns of the budget that is in the way, or soon will be. Of those that are used up, that is the last to reset. */
export function BudgetNotice({ budgets }: { budgets: Budget[] }) {
  const t = useStrings();
  const describe = useDescribeBudget();
  const lastFirst = budgets.toSorted((a, b) => Date.parse(b.resets) - Date.parse(a.resets));
  const budget = lastFirst.find(isUsedUp) ?? lastFirst.find(isLow);
  if (!budget) return null;
  const { name, use, resets } = describe(budget);
  return <Notice tone="warn">{(isUsedUp(budget) ? t.usedUpNotice : t.lowNotice)(name, use, resets)}</Notice>;
}
