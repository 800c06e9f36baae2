import { memo } from "react";
import type { Layout, Wire } from "../model/layout.ts";
import { hasCome, type Progress } from "../model/progress.ts";
import { useStrings } from "./strings";

/** Draws the edges between steps, and the frames around loops and `finally` blocks. */
export const Backdrop = memo(function Backdrop({ layout, progress }: { layout: Layout; progress?: Progress }) {
  const t = useStrings();
  const look = ({ back, moment }: Wire) => (back ? "back" : progress && moment && hasCome(progress, moment) ? "travelled" : "plain");
  const drawn = (wanted: string) => layout.wires.flatMap((wire) => (look(wire) === wanted ? wire.path : [])).join(" ");
  return (
    <>
      {layout.frames.map(({ key, loop, box: { x, y, width, height } }) => (
        <div key={key} className={loop ? "flow-frame" : "flow-frame flow-finally"} style={{ left: x, top: y, width, height }}>
          {!loop && t.finally}
        </div>
      ))}
      <svg className="flow-wires" width={layout.width} height={layout.height} aria-hidden>
        {["plain", "back", "travelled"].map((name) => <path key={name} className={name} d={drawn(name)} />)}
      </svg>
    </>
  );
});
