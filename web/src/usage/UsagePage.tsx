import { Page } from "../ui";
import { BudgetList } from "./Budgets";
import { useStrings } from "./strings";
import { UsageTable } from "./UsageTable";

export function UsagePage() {
  return (
    <Page title={useStrings().usage}>
      <BudgetList />
      <UsageTable />
    </Page>
  );
}
