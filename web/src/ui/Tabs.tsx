import type { KeyboardEvent, ReactNode } from "react";

interface Props<T> {
  label: string;
  value: T;
  onChange: (value: T) => void;
  tabs: readonly { value: T; label: ReactNode }[];
}

/** A tab list. It is a single stop for the Tab key, and the arrow keys move between the tabs. */
export function Tabs<T extends string>({ label, value, onChange, tabs }: Props<T>) {
  function handleKeyDown(event: KeyboardEvent<HTMLElement>) {
    const index = tabs.findIndex((tab) => tab.value === value);
    const to = { ArrowLeft: index + tabs.length - 1, ArrowRight: index + 1, Home: 0, End: tabs.length - 1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    const tab = event.currentTarget.querySelectorAll("button")[to % tabs.length];
    tab?.focus();
    tab?.click();
  }
  return (
    <div className="tabs" role="tablist" aria-label={label} onKeyDown={handleKeyDown}>
      {tabs.map((tab) => (
        <button key={tab.value} type="button" role="tab" aria-selected={tab.value === value} tabIndex={tab.value === value ? 0 : -1} onClick={() => onChange(tab.value)}>
          {tab.label}
        </button>
      ))}
    </div>
  );
}
