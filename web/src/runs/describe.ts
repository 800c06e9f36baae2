import type { Run } from "../api";
import { type IconName, statusLook, type Tone, useStatusName } from "../ui";
import type { Entry } from "./entries";
import { useStrings } from "./strings";

/** Returns the name of the run's flow or agent. */
export const workerOf = (run: Run) => run.flow ?? run.agent ?? run.id;

/** Returns a function that describes who or what started a run. */
export function useOrigin(): (run: Run) => string {
  const t = useStrings();
  return ({ source, schedule, sender, chat }) => {
    if (sender && !schedule) return chat ? `${chat.split("/")[0]}/${sender}` : sender;
    return line(t.sources[source] ?? source, schedule);
  };
}

const line = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).map((part) => String(part).slice(0, 200)).join(" · ");

const icons: Record<string, IconName> = {
  "run.received": "inbox",
  "run.started": "play",
  "run.stopping": "stop",
  "step.retrying": "repeat",
  "step.recovered": "repeat",
  "step.interrupted": "alert",
  "step.resolved": "person",
  text: "chat",
  thought: "spark",
  plan: "list",
  message: "send",
  session: "agent",
};

export interface Description {
  icon: IconName;
  tone: Tone;
  title: string;
  /** A short, single-line description. */
  summary: string;
}

/** Returns a function that describes a timeline entry. An unknown event type is shown by its name. */
export function useDescribe(): (entry: Entry) => Description {
  const t = useStrings();
  const statusName = useStatusName();

  function words(e: Entry): [title: string, summary: string] {
    const title = t.types[e.type] ?? e.type;
    const status = e.status && statusName(e.status);
    switch (e.type) {
      case "run.received":
        return [title, line(t.sources[e.kind ?? ""] ?? e.kind, e.by, e.to)];
      case "run.ended":
        return [status ?? title, line(e.error)];
      case "step.started":
      case "step.ended":
        return [e.step ?? title, line(e.agent ?? e.kind, (e.attempt ?? 0) > 1 && t.attempt(e.attempt ?? 0), e.status !== "succeeded" && status, e.error)];
      case "tool.started":
      case "tool.ended":
      case "call":
        return [title, line(e.text ?? e.input, e.paths?.join(" "))];
      case "plan":
        return [title, line(e.plan?.map((item) => item.text).join("; "))];
      case "usage":
        return [title, t.inOut(e.usage?.input_tokens ?? 0, e.usage?.output_tokens ?? 0)];
      default:
        return [title, line(status, e.text, e.to, e.by, e.error)];
    }
  }

  return (entry) => {
    const [title, summary] = words(entry);
    const look = entry.status ? statusLook(entry.status) : { icon: icons[entry.type] ?? "info", tone: entry.error ? ("warn" as const) : ("neutral" as const) };
    return { ...look, title, summary };
  };
}
