import { entryAt, parse, pathAt, rangeOf } from "../yaml/document.ts";
import type { Path } from "../yaml/document.ts";
import { offsetOf } from "../yaml/lines.ts";
import { partAt } from "./tree.ts";
import type { Flow } from "./tree.ts";

export interface Fault {
  message: string;
  /** The line number, from 1. It is 0 for a fault of the whole file. */
  line: number;
  offset: number;
  /** The key of the step, route or lane that has the fault. It is empty for the flow's top-level keys. */
  owner: string;
  /** The path of the faulty field, relative to the owner. */
  field: Path;
}

/** Maps a fault's FILE:LINE:COLUMN location to a part and a field of the flow that was checked. */
export function locate(flow: Flow, { location = "", message = "" }: { location?: string; message?: string }): Fault {
  const [, line = "0", column = "1"] = /:(\d+)(?::(\d+))?$/.exec(location) ?? [];
  const offset = offsetOf(flow.text, Number(line), Number(column));
  const path = line === "0" || flow.error ? [] : pathAt(parse(flow.text), offset);
  const owner = partAt(flow, path);
  // The server reports a fault of a whole step or route at the position of its first key.
  const isWholePart = owner && offset === rangeOf(entryAt(parse(flow.text), owner.path)?.value)[0];
  return { message, line: Number(line), offset, owner: owner?.key ?? "", field: isWholePart ? [] : path.slice(owner?.path.length) };
}
