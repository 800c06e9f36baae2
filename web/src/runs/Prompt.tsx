import type { Run } from "../api";
import { Badge, Code } from "../ui";

const maxInlineLength = 4000;

/** Shows a prompt as plain text, with the names of its attachments. */
export function Prompt({ run: { prompt = "", files } }: { run: Pick<Run, "prompt" | "files"> }) {
  return (
    <div className="prompt">
      {prompt.length > maxInlineLength ? <Code value={prompt} /> : prompt && <p className="verbatim">{prompt}</p>}
      {files && <div className="row wrap">{files.map((name, i) => <Badge key={i} icon="file">{name}</Badge>)}</div>}
    </div>
  );
}
