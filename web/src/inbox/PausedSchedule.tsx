import "./inbox.css";
import { api, type Schedule, useAction } from "../api";
import { href, Link } from "../lib/router";
import { Button } from "../ui";
import { useStrings } from "./strings";
import { useInbox } from "./useInbox";

/** A list item for a schedule that has paused itself. It leaves the inbox when a person resumes or pauses it. */
export function PausedSchedule({ schedule: { name, reason } }: { schedule: Schedule }) {
  const t = useStrings();
  const inbox = useInbox();
  const decide = useAction((action: "pause" | "resume") => api.post(`/api/schedules/{id}/${action}`, { path: { id: name } }).finally(inbox.reload));
  return (
    <li className="pairing">
      <div className="grow">
        <Link to={href("schedules", name)}><strong>{name}</strong></Link>
        <p className="minor">{reason}</p>
      </div>
      <div className="answers">
        <Button variant="primary" icon="play" pending={decide.pending} onClick={() => decide.run("resume")}>{t.resume}</Button>
        <Button onClick={() => decide.run("pause")}>{t.keepPaused}</Button>
      </div>
    </li>
  );
}
