import type { ReactNode } from "react";

/** A list of names and values. Rows with no value are hidden. */
export function DescriptionList({ rows, className = "description-list" }: { rows: [name: string, value: ReactNode][]; className?: string }) {
  return (
    <dl className={className}>
      {rows.map(([name, value]) => !!value && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}
