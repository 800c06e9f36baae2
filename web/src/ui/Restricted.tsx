import type { ReactNode } from "react";
import { hasRight, type Right, useMe } from "../api";
import { useCommonStrings } from "../lib/strings";
import { LinkButton } from "./Button";
import { Page } from "./Page";
import { EmptyState } from "./States";

/** Shows a page to those who have the right that it needs, and tells the others who it is for. */
export function Restricted({ title, needs, children }: { title: string; needs: Right; children: ReactNode }) {
  const common = useCommonStrings();
  const me = useMe();
  if (hasRight(me, needs)) return children;
  return (
    <Page title={title}>
      <EmptyState icon="person" title={needs === "administer" ? common.forOwners : common.forMembers} action={<LinkButton to="/">{common.home}</LinkButton>}>
        {common.signedInAs(me.full_name ?? me.name, common.roles[me.role])}
      </EmptyState>
    </Page>
  );
}
