import { useCommonStrings } from "../lib/strings";
import { Button } from "./Button";

/** The "Show more" button at the end of a list. It renders nothing without `onClick`. */
export function ShowMore({ onClick, label }: { onClick?: () => void; label?: string }) {
  const common = useCommonStrings();
  return onClick && <div className="more"><Button small variant="ghost" onClick={onClick}>{label ?? common.more}</Button></div>;
}
