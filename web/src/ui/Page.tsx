import { type ReactNode, useId } from "react";
import { classes } from "../lib/classes";
import { Link, useTitle } from "../lib/router";

interface Props {
  title: string;
  /** A link to the parent page. */
  parent?: { to: string; label: string };
  /** Shown beside the title. */
  badge?: ReactNode;
  actions?: ReactNode;
  /** Makes the body a flex column that fills the window. The children must then scroll by themselves. */
  fill?: boolean;
  children: ReactNode;
}

/** The layout of every page: the heading, the browser tab's title and the scrolling body. */
export function Page({ title, parent, badge, actions, fill, children }: Props) {
  useTitle(title);
  return (
    <>
      <header className="page-head">
        <div className="page-title">
          {parent && <Link to={parent.to}>{parent.label}</Link>}
          <h1 className="truncate">{title}</h1>
          {badge}
        </div>
        {actions && <div className="row wrap">{actions}</div>}
      </header>
      {fill ? <div className="page-fill">{children}</div> : <div className="page-body"><div className="page-column">{children}</div></div>}
    </>
  );
}

/** A box with a title. `flush` removes the padding, for a table or a list. */
export function Card({ title, actions, flush, children }: { title: string; actions?: ReactNode; flush?: boolean; children: ReactNode }) {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {actions}
      </div>
      <div className={classes(!flush && "card-body stack")}>{children}</div>
    </section>
  );
}

/** A list of names and values. Rows with no value are hidden. */
export function DescriptionList({ rows, className = "description-list" }: { rows: [name: string, value: ReactNode][]; className?: string }) {
  return (
    <dl className={className}>
      {rows.map(([name, value]) => !!value && <div key={name}><dt>{name}</dt><dd>{value}</dd></div>)}
    </dl>
  );
}
