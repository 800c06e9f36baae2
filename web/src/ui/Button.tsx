import type { ComponentProps } from "react";
import { classes } from "../lib/classes";
import { Link } from "../lib/router";
import { useCommonStrings } from "../lib/strings";
import { Icon, type IconName } from "./Icon";

interface ButtonStyle {
  variant?: "plain" | "primary" | "danger" | "ghost";
  small?: boolean;
  icon?: IconName;
}

export type ButtonProps = ButtonStyle & { pending?: boolean } & ComponentProps<"button">;

/** A button. While `pending`, it shows a spinner but stays enabled, because a disabled button loses the focus. */
export function Button({ variant = "plain", small, icon, pending, className, children, ...rest }: ButtonProps) {
  const iconName = pending ? "running" : icon;
  return (
    <button type="button" className={classes("button", variant, small && "small", className)} aria-busy={pending || undefined} {...rest}>
      {iconName && <Icon name={iconName} />}
      {children}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: ButtonProps & { label: string; icon: IconName }) {
  return <Button variant="ghost" className={classes("square", className)} aria-label={label} title={label} {...rest} />;
}

export function LinkButton({ variant = "plain", small, icon, className, children, ...rest }: ButtonStyle & ComponentProps<typeof Link>) {
  return (
    <Link className={classes("button", variant, small && "small", className)} {...rest}>
      {icon && <Icon name={icon} />}
      {children}
    </Link>
  );
}

/** The "Show more" button at the end of a list. It renders nothing without `onClick`. */
export function ShowMore({ onClick, label }: { onClick?: () => void; label?: string }) {
  const common = useCommonStrings();
  return onClick && <div className="more"><Button small variant="ghost" onClick={onClick}>{label ?? common.more}</Button></div>;
}
