import { useMemo } from "react";
import { Diff, LineCounts } from "../diff/Diff";
import { defineStrings } from "../lib/i18n";
import { diffLines } from "./model/diff.ts";

const useStrings = defineStrings({ same: "The texts are the same." }, { same: "内容相同。" });

/** Compares two texts, and shows their diff. */
export function TextDiff({ label, before, after }: { label: string; before: string; after: string }) {
  const t = useStrings();
  const lines = useMemo(() => diffLines(before, after), [before, after]);
  const count = (change: string) => lines.filter((line) => line.change === change).length;
  return (
    <figure className="diff">
      <figcaption><span className="grow">{label}</span> <LineCounts added={count("added")} removed={count("removed")} /></figcaption>
      {count("same") === lines.length ? <p>{t.same}</p> : <Diff lines={lines} />}
    </figure>
  );
}
