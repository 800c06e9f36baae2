// Defines which keys the form of each part shows.

import type { Part, Step } from "../model/tree.ts";
import type { Strings } from "./strings.ts";

export type Key = keyof Strings["keys"];

interface Keys {
  /** The keys that must have a value. They are shown first. */
  required: Key[];
  common: Key[];
  /** The keys under "More options", which is collapsed unless one of them is set. */
  advanced: Key[];
}

const retryKeys: Key[] = ["retry", "backoff", "repeatable", "on_interrupt"];

function kindKeys(part: Step): Partial<Keys> {
  switch (part.kind) {
    case "agent":
      return { required: ["agent", "prompt"], common: ["schema"], advanced: ["attach", "keep", "model", "effort", "mode", "dir", "effects", "session", "sandbox", "timeout", ...retryKeys] };
    case "run":
      return { required: ["run"], common: ["env"], advanced: ["dir", "stdin", "keep", "schema", "sandbox", "timeout", ...retryKeys] };
    case "set":
      return { required: ["set"], advanced: ["repeatable"] };
    case "branch":
      return part.fields.has("judge") ? { common: ["judge", "prompt"], advanced: ["timeout", ...retryKeys] } : { common: ["judge"], advanced: ["timeout"] };
    case "parallel":
      return { common: ["join"], advanced: ["timeout"] };
    case "for":
      return { required: ["for"], common: ["as", "concurrency", "on_item_error"], advanced: ["checkout", "timeout"] };
    case "until":
      return { required: ["until", "max"], advanced: ["timeout"] };
    case "approve":
      return { required: ["approve"], advanced: ["to", "by", "timeout"] };
    case "ask":
      return { required: ["ask"], advanced: ["schema", "to", "by", "timeout"] };
    case "send":
      return { required: ["send"], common: ["to"], advanced: ["attach"] };
    case "git":
      return { required: ["git"], common: ["message"], advanced: ["retry", "backoff"] };
    case "use":
      return { required: ["use"], common: ["with"], advanced: ["timeout"] };
    case "end":
      return { required: ["end"] };
    case "unknown":
      return {};
  }
}

/** Returns the keys of a part's form. Without a part, it returns the flow's top-level keys. */
export function keysOf(part?: Part): Keys {
  if (!part) return { required: [], common: ["description", "inputs", "output"], advanced: ["name", "outputs", "project", "resources", "limits"] };
  if (part.type === "lane") return { required: ["lane"], common: [], advanced: [] };
  if (part.type !== "step") return { required: ["case"], common: [part.parent.fields.has("judge") ? "when" : "if"], advanced: ["source"] };
  const { required = [], common = [], advanced = [] } = kindKeys(part);
  return { required: ["id", ...required], common: [...common, "description"], advanced: [...advanced, "on_error", "source"] };
}
