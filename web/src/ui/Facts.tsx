import type { ReactNode } from "react";

/** A list of names and values. Rows with no value are hidden. */
export function Facts({ facts, className = "facts" }: { facts: [name: string, value: ReactNode][]; className?: string }) {
  return (
    <dl className={className}>
      {facts.map(([name, value]) => !!value && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}
