import type { Run } from "../api";
import { Badge, Code } from "../ui";

const long = 4000;

/** Shows a prompt as plain text, with the names of its attachments. */
export function Prompt({ run: { prompt = "", files } }: { run: Pick<Run, "prompt" | "files"> }) {
  return (
    <div className="prompt">
      {prompt.length > long ? <Code value={prompt} /> : prompt && <p className="verbatim">{prompt}</p>}
      {files && <div className="row wrap">{files.map((name, i) => <Badge key={i} icon="file">{name}</Badge>)}</div>}
    </div>
  );
}
