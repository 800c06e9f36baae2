// Defines which keys the form of each part shows.

import type { Part, Step } from "../model/tree.ts";
import type { Strings } from "./strings.ts";

export type Key = keyof Strings["keys"];

interface Keys {
  /** The keys that must have a value. They are shown first. */
  required: Key[];
  usual: Key[];
  /** The keys under "More options", which is collapsed unless one of them is set. */
  rare: Key[];
}

const retrying: Key[] = ["retry", "backoff", "repeatable", "on_interrupt"];

function ownKeys(part: Step): Partial<Keys> {
  switch (part.kind) {
    case "agent":
      return { required: ["agent", "prompt"], usual: ["schema"], rare: ["dir", "effects", "session", "timeout", ...retrying] };
    case "run":
      return { required: ["run"], usual: ["env"], rare: ["dir", "stdin", "schema", "timeout", ...retrying] };
    case "set":
      return { required: ["set"], rare: ["repeatable"] };
    case "branch":
      return part.fields.has("judge") ? { usual: ["judge", "prompt"], rare: ["timeout", ...retrying] } : { usual: ["judge"], rare: ["timeout"] };
    case "parallel":
      return { usual: ["join"], rare: ["timeout"] };
    case "for":
      return { required: ["for"], usual: ["as", "concurrency", "on_item_error"], rare: ["timeout"] };
    case "until":
      return { required: ["until", "max"], rare: ["timeout"] };
    case "approve":
      return { required: ["approve"], rare: ["to", "by", "timeout"] };
    case "ask":
      return { required: ["ask"], rare: ["schema", "to", "by", "timeout"] };
    case "send":
      return { required: ["send"], usual: ["to"] };
    case "use":
      return { required: ["use"], usual: ["with"], rare: ["timeout"] };
    case "end":
      return { required: ["end"] };
    case "unknown":
      return {};
  }
}

/** Returns the keys of a part's form. Without a part, it returns the flow's top-level keys. */
export function keysOf(part?: Part): Keys {
  if (!part) return { required: [], usual: ["description", "inputs", "output"], rare: ["name", "outputs", "resources", "limits"] };
  if (part.type === "lane") return { required: ["lane"], usual: [], rare: [] };
  if (part.type !== "step") return { required: ["case"], usual: [part.parent.fields.has("judge") ? "when" : "if"], rare: ["source"] };
  const { required = [], usual = [], rare = [] } = ownKeys(part);
  return { required: ["id", ...required], usual: [...usual, "description"], rare: [...rare, "on_error", "source"] };
}
