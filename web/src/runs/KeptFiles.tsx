import { request, type Run, useAction } from "../api";
import { Button } from "../ui";
import { LabelledSection } from "./EntryDetails";
import { useStrings } from "./strings";

/** Lists the files that a run has kept or sent, for download. */
export function KeptFiles({ run }: { run: Run }) {
  const t = useStrings();
  // A plain link would not work, because every request needs the session's key in a header.
  const download = useAction(async (number: number, name: string) => {
    const response = await request("GET", "/api/runs/{id}/files/{number}", { path: { id: run.id, number } });
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    URL.revokeObjectURL(href);
  });
  if (!run.kept) return null;
  return (
    <LabelledSection name={t.files}>
      <div className="row wrap">
        {run.kept.map(({ number, name, step }) => <Button key={number} icon="file" title={step} onClick={() => download.run(number, name)}>{name}</Button>)}
      </div>
    </LabelledSection>
  );
}
