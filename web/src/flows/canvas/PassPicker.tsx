import { useState } from "react";
import { Icon } from "../../ui";
import type { Passes } from "../model/progress.ts";
import { useStrings } from "./strings";

interface Props {
  loop: string;
  passes: Passes;
  /** The position of the bottom centre of the loop's card. */
  x: number;
  y: number;
  onPick: (index: number) => void;
}

/** Selects which pass of a loop is shown. The indexes in props start at 0, and the displayed numbers start at 1. */
export function PassPicker({ loop, passes: { shown, count, failed }, x, y, onPick }: Props) {
  const t = useStrings();
  const [typed, setTyped] = useState<string>();
  const showPass = (index: number) => onPick((index + count) % count);
  function handleInput(text: string) {
    setTyped(text);
    if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= count) showPass(Number(text) - 1);
  }
  return (
    <>
      <div className="flow-passes" data-repeatable role="group" aria-label={t.pass(loop)} style={{ left: x + 16, top: y + 9 }}>
        <button type="button" aria-label={t.previousPass} onClick={() => showPass(shown - 1)}><Icon name="back" size={12} /></button>
        <input aria-label={t.pass(loop)} inputMode="numeric" style={{ width: `${String(count).length + 1}ch` }} value={typed ?? shown + 1} onChange={(e) => handleInput(e.target.value)} onBlur={() => setTyped(undefined)} />
        <span>/ {count}</span>
        <button type="button" aria-label={t.nextPass} onClick={() => showPass(shown + 1)}><Icon name="forward" size={12} /></button>
      </div>
      {failed.length > 0 && (
        <button type="button" data-repeatable className="flow-failed-passes badge tone-danger" style={{ left: x - 16, top: y + 10 }} onClick={() => showPass(failed.find((index) => index > shown) ?? failed[0] ?? 0)}>
          {t.failedPasses(failed.length)}
        </button>
      )}
    </>
  );
}
