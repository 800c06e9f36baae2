import { memo } from "react";
import type { Edge, Layout } from "../model/layout.ts";
import { isTraversed, type Progress } from "../model/progress.ts";
import { useStrings } from "./strings";

/** Draws the edges between steps, and the frames around loops and `finally` blocks. */
export const EdgeLayer = memo(function EdgeLayer({ layout, progress }: { layout: Layout; progress?: Progress }) {
  const t = useStrings();
  const edgeStyle = ({ back, condition }: Edge) => (back ? "back" : progress && condition && isTraversed(progress, condition) ? "traversed" : "plain");
  const pathData = (style: string) => layout.edges.flatMap((edge) => (edgeStyle(edge) === style ? edge.path : [])).join(" ");
  return (
    <>
      {layout.frames.map(({ key, loop, box: { x, y, width, height } }) => (
        <div key={key} className={loop ? "flow-frame" : "flow-frame flow-finally"} style={{ left: x, top: y, width, height }}>
          {!loop && t.finally}
        </div>
      ))}
      <svg className="flow-edges" width={layout.width} height={layout.height} aria-hidden>
        {["plain", "back", "traversed"].map((name) => <path key={name} className={name} d={pathData(name)} />)}
      </svg>
    </>
  );
});
