import { Fragment, type KeyboardEvent, useLayoutEffect, useRef, useState } from "react";
import { classes } from "../lib/classes";
import { Button, type ButtonProps, IconButton } from "./Button";
import { Icon, type IconName } from "./Icon";

export interface MenuItem {
  label: string;
  onSelect: () => void;
  icon?: IconName;
  danger?: boolean;
  /** If set, the item is a radio item with this state. */
  checked?: boolean;
  /** Draws a divider above the item. */
  dividerAbove?: boolean;
}

/** A button that opens a menu. Without children, it is an icon button that uses `label` as its accessible name. */
export function Menu({ label, items, icon, children, ...rest }: { label: string; items: MenuItem[] } & ButtonProps) {
  const [anchor, setAnchor] = useState<HTMLElement>();
  const trigger: ButtonProps = { "aria-haspopup": "menu", "aria-expanded": !!anchor, onClick: (e) => setAnchor(anchor ? undefined : e.currentTarget), ...rest };
  return (
    <>
      {children ? <Button icon={icon} {...trigger}>{children}</Button> : <IconButton icon={icon ?? "more"} label={label} {...trigger} />}
      {anchor && <Popup label={label} items={items} anchor={anchor} onClose={() => setAnchor(undefined)} />}
    </>
  );
}

const margin = 6;

function Popup({ label, items, anchor, onClose }: { label: string; items: MenuItem[]; anchor: HTMLElement; onClose: () => void }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const menu = ref.current;
    if (!menu) return;
    menu.showPopover();
    const { left, right, top, bottom } = anchor.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = menu;
    menu.style.left = `${Math.max(margin, left + width + margin < innerWidth ? left : right - width)}px`;
    menu.style.top = `${Math.max(margin, bottom + height + 2 * margin < innerHeight ? bottom + margin : top - height - margin)}px`;
    menu.querySelector<HTMLElement>("button")?.focus();
  }, [anchor]);

  function close() {
    anchor.focus();
    onClose();
  }
  function handleKeyDown(event: KeyboardEvent<HTMLElement>) {
    event.stopPropagation();
    const buttons = [...event.currentTarget.querySelectorAll<HTMLElement>("button")];
    const index = buttons.findIndex((item) => item === event.target);
    const to = { ArrowDown: index + 1, ArrowUp: index - 1, Home: 0, End: -1 }[event.key];
    if (to !== undefined) buttons.at(to % buttons.length)?.focus();
    else if (event.key === "Escape" || event.key === "Tab") close();
    else return;
    event.preventDefault();
  }
  return (
    <div
      ref={ref}
      popover="manual"
      role="menu"
      className="menu"
      aria-label={label}
      tabIndex={-1}
      onKeyDown={handleKeyDown}
      onBlur={({ currentTarget, relatedTarget }) => relatedTarget === anchor || currentTarget.contains(relatedTarget) || onClose()}
    >
      {items.map(({ label, onSelect, icon, danger, checked, dividerAbove }) => (
        <Fragment key={label}>
          {dividerAbove && <hr />}
          <button
            type="button"
            role={checked === undefined ? "menuitem" : "menuitemradio"}
            className={classes(danger && "danger")}
            aria-checked={checked}
            onClick={() => {
              close();
              onSelect();
            }}
          >
            {icon && <Icon name={icon} />}
            <span className="grow">{label}</span>
            {checked && <Icon name="check" />}
          </button>
        </Fragment>
      ))}
    </div>
  );
}
