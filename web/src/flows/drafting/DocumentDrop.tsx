import { type DragEvent, useState } from "react";
import { api, useAction } from "../../api";
import { ErrorNotice, Icon, IconButton } from "../../ui";
import type { SourceDocument } from "./documents";
import { useStrings } from "./strings";

/** A drop zone for a document. The file is uploaded as raw bytes, and the server decodes or unzips it. */
export function DocumentDrop({ document, onChange }: { document?: SourceDocument; onChange: (document?: SourceDocument) => void }) {
  const t = useStrings();
  const [over, setOver] = useState(false);
  const upload = useAction(async ([file, ...more]: File[], folder?: boolean) => {
    if (more.length > 0 || folder) throw new Error(t.oneFile);
    if (file) onChange({ name: file.name, content: { upload: (await api.post("/api/files", { query: { name: file.name }, body: file })).id } });
  }, { inline: true });

  function drag(event: DragEvent) {
    event.preventDefault();
    setOver(event.type === "dragover");
    if (event.type === "drop") upload.run([...event.dataTransfer.files], event.dataTransfer.items[0]?.webkitGetAsEntry()?.isDirectory);
  }

  if (document) {
    return (
      <div className="flow-document row">
        <Icon name="file" /> <span className="grow truncate">{document.name}</span>
        <IconButton small icon="close" label={t.removeDocument} onClick={() => onChange()} />
      </div>
    );
  }
  return (
    <>
      <label className="flow-drop" data-over={over} onDragOver={drag} onDragLeave={drag} onDrop={drag}>
        <Icon name={upload.pending ? "running" : "file"} size={20} />
        <strong>{t.drop}</strong>
        <span className="field-hint">{t.dropHint}</span>
        <input type="file" className="sr-only" onChange={(event) => upload.run([...(event.target.files ?? [])])} />
      </label>
      <ErrorNotice error={upload.error} />
    </>
  );
}
