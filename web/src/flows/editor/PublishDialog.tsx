import { useState } from "react";
import { api, ApiError, asError, type Flow as Published, useQuery } from "../../api";
import { Checkbox, FormDialog, Notice, QueryView, toast } from "../../ui";
import { TextDiff } from "../TextDiff";
import { callersOf } from "../model/callers.ts";
import { useStrings } from "./strings";
import type { DraftFileState } from "./useDraftFile";
import { draftPath } from "./useFlowCheck";

interface Props {
  file: DraftFileState;
  text: string;
  flowName: string;
  library: readonly Published[];
  onPublished: () => void;
  onClose: () => void;
}

/** Saves and publishes a draft. On request, it then publishes the flows that use it again, so that they get the new version. */
export function PublishDialog({ file, text, flowName, library, onPublished, onClose }: Props) {
  const t = useStrings();
  const callers = callersOf(library, flowName);
  const isPublished = library.some(({ name }) => name === flowName);
  const [withCallers, setWithCallers] = useState(false);

  async function publish(path: string, source: string) {
    const done = await api.post("/api/flows", { body: { file: path, source } });
    toast((done.unchanged ? t.unchanged : t.published)(done.name, done.version ?? 0));
  }

  async function publishAll() {
    if (!(await file.save())) return toast(t.notPublished, "danger");
    await publish(draftPath(file.saved.name), text);
    const failures: string[] = [];
    for (const id of withCallers ? callers : []) {
      try {
        await publish(draftPath(id), (await api.get("/api/flows/{id}", { path: { id } })).source ?? "");
      } catch (caught) {
        failures.push(t.callerFailed(id, (caught instanceof ApiError && caught.faults[0]?.message) || asError(caught).message));
      }
    }
    onPublished();
    if (failures.length > 0) throw new Error(failures.join("\n"));
  }

  return (
    <FormDialog title={t.publishTitle(flowName)} submit={t.publish} wide={isPublished} onSubmit={publishAll} onClose={onClose}>
      <p>{t.publishAbout}</p>
      {callers.length > 0 && (
        <>
          <Notice tone="neutral">{t.callers(callers)}</Notice>
          <Checkbox label={t.publishCallers} checked={withCallers} onChange={setWithCallers} />
        </>
      )}
      {isPublished && <DiffSincePublished name={flowName} text={text} />}
    </FormDialog>
  );
}

function DiffSincePublished({ name, text }: { name: string; text: string }) {
  const t = useStrings();
  const query = useQuery(name, (signal) => api.get("/api/flows/{id}", { path: { id: name }, signal }));
  return <QueryView query={query}>{({ version = 0, source = "" }) => <TextDiff label={t.sinceVersion(version)} before={source} after={text} />}</QueryView>;
}
