import type { Run } from "../api";
import { type IconName, statusStyle, type Tone, useStatusName } from "../ui";
import type { Entry } from "./entries";
import { lastLine, withoutControls } from "./printed";
import { useStrings } from "./strings";

/** Returns the name of the run's flow or agent. */
export const agentOrFlowName = (run: Run) => run.flow ?? run.agent ?? run.project ?? run.id;

/** Returns a function that describes where a run was started. */
export function useDescribeOrigin(): (run: Run) => string {
  const t = useStrings();
  return ({ source, schedule, chat }) => joinParts(t.sources[source] ?? source, schedule ?? chat?.split("/")[0]);
}

const joinParts = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).map((part) => withoutControls(String(part).slice(0, 200))).join(" · ");

const icons: Record<string, IconName> = {
  "run.received": "inbox",
  "run.started": "play",
  "run.stopping": "stop",
  "step.retrying": "repeat",
  "step.recovered": "repeat",
  "step.attached": "play",
  "step.interrupted": "alert",
  "step.resolved": "person",
  text: "chat",
  thought: "spark",
  plan: "list",
  message: "send",
  session: "agent",
  checkout: "branch",
  diff: "edit",
};

export interface Description {
  icon: IconName;
  tone: Tone;
  title: string;
  /** A short, single-line description. */
  summary: string;
}

/** Returns a function that describes a timeline entry. An unknown event type is shown by its name. */
export function useDescribeEntry(): (entry: Entry) => Description {
  const t = useStrings();
  const statusName = useStatusName();

  function titleAndSummary(e: Entry): [title: string, summary: string] {
    const title = t.types[e.type] ?? e.type;
    const status = e.status && statusName(e.status);
    switch (e.type) {
      case "run.received":
        return [title, joinParts(t.sources[e.kind ?? ""] ?? e.kind, e.by, e.to)];
      case "run.ended":
        return [status ?? title, joinParts(e.error)];
      case "step.started":
      case "step.ended":
        return [e.step ?? title, joinParts(e.agent ?? e.kind, (e.attempt ?? 0) > 1 && t.attempt(e.attempt ?? 0), e.status !== "succeeded" && status, e.open && e.printed && lastLine(e.printed), e.error)];
      case "step.attached":
        return [title, ""];
      case "tool.started":
      case "tool.ended":
      case "call":
        return [title, joinParts(e.text ?? e.input, e.paths?.join(" "))];
      case "question.asked":
        return [title, joinParts(status, e.text ?? e.input, e.by, e.result)];
      case "plan":
        return [title, joinParts(e.plan?.map((item) => item.text).join("; "))];
      case "usage":
        return [title, t.inOut(e.usage?.input_tokens ?? 0, e.usage?.output_tokens ?? 0)];
      default:
        return [title, joinParts(status, e.text, e.to, e.by, e.error)];
    }
  }

  return (entry) => {
    const [title, summary] = titleAndSummary(entry);
    const style = entry.status ? statusStyle(entry.status) : { icon: icons[entry.type] ?? "info", tone: entry.error ? ("warn" as const) : ("neutral" as const) };
    return { ...style, title, summary };
  };
}
