import { useMemo, useState } from "react";
import { useQuery } from "../api";
import { Diff, LineCounts, rowsAtOnce } from "../diff/Diff";
import { type DiffLine, parseHunks } from "../diff/lines.ts";
import { showInvisible } from "../lib/text";
import { Badge, Icon, Notice, QueryView, ShowMore, TextField, type Tone } from "../ui";
import type { RemarkTarget } from "./RemarkForm";
import { useStrings } from "./strings";
import { type ChangedFile, type Changes, fetchChanges, type Subject } from "./useChanges";

const filesAtOnce = 100;
/** Files start open until they have this many lines together. */
const maxOpenLines = 1000;
const minFilesToFilter = 10;

const tones: Record<ChangedFile["status"], Tone> = { added: "ok", deleted: "danger", renamed: "info", modified: "neutral" };

interface Props {
  subject: Subject;
  changes: Changes & { loadedAt: number };
  picked?: RemarkTarget;
  onPick?: (target: RemarkTarget) => void;
}

export function FileList({ changes, ...rest }: Props) {
  const t = useStrings();
  const [filter, setFilter] = useState("");
  const [limit, setLimit] = useState(filesAtOnce);
  const { files, count, loadedAt } = changes;
  const startOpen = useMemo(() => chooseOpenFiles(files), [files]);
  const matching = files.filter(({ path }) => path.toLowerCase().includes(filter.toLowerCase()));
  return (
    <div className="stack">
      {(files.length >= minFilesToFilter || filter) && <TextField hideLabel type="search" label={t.filter} placeholder={t.filter} value={filter} onChange={setFilter} />}
      {count > files.length && <Notice tone="warn">{t.tooMany(files.length)}</Notice>}
      {matching.slice(0, limit).map((file) => <FileItem key={file.path} file={file} startsOpen={startOpen.has(file)} loadedAt={loadedAt} {...rest} />)}
      {matching.length === 0 && <p className="blank">{t.noMatch}</p>}
      {matching.length > limit && <ShowMore label={t.moreFiles(matching.length - limit)} onClick={() => setLimit(limit + 4 * filesAtOnce)} />}
    </div>
  );
}

/** Chooses the first short files, so that the page opens quickly whatever the size of the diff. */
function chooseOpenFiles(files: ChangedFile[]): Set<ChangedFile> {
  const open = new Set<ChangedFile>();
  let room = maxOpenLines;
  for (const file of files.slice(0, filesAtOnce)) {
    const lines = file.hunks?.split("\n").length ?? Infinity;
    if (file.status === "deleted" || lines > Math.min(room, rowsAtOnce)) continue;
    open.add(file);
    room -= lines;
  }
  return open;
}

type FileProps = Omit<Props, "changes"> & { file: ChangedFile; loadedAt: number };

function FileItem({ startsOpen, ...props }: FileProps & { startsOpen: boolean }) {
  const t = useStrings();
  const [open, setOpen] = useState(startsOpen);
  const { path, old_path: oldPath, status, mode, binary, added, deleted } = props.file;
  return (
    <details className="diff review-file" open={open} aria-label={path} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name={open ? "down" : "forward"} size={14} />
        <span className="row wrap grow">
          <code>{oldPath && <span className="muted">{showInvisible(oldPath)} → </span>}{showInvisible(path)}</code>
          {status !== "modified" && <Badge tone={tones[status]}>{t.statuses[status]}</Badge>}
          {mode && <Badge>{t.mode(mode)}</Badge>}
        </span>
        {binary && <span className="minor">{t.binary}</span>}
        {added + deleted > 0 && <LineCounts added={added} removed={deleted} />}
      </summary>
      {open && (added + deleted > 0 ? <FileLines {...props} /> : <p>{binary ? t.binaryHint : t.noLines}</p>)}
    </details>
  );
}

/** Shows a file's lines. Those of a large file are not in the list, and are fetched only now. */
function FileLines({ subject, file, loadedAt, picked, onPick }: FileProps) {
  const t = useStrings();
  const { path } = file;
  const fetched = useQuery(file.hunks ? null : `${loadedAt} ${path}`, async (signal) => (await fetchChanges(subject, signal, path)).files[0]?.hunks ?? "");
  const hunks = file.hunks ?? fetched.data;
  const lines = useMemo(() => parseHunks(hunks ?? ""), [hunks]);
  const pick = onPick && ((line: DiffLine) => onPick({ path, line }));
  return (
    <QueryView query={{ ...fetched, data: hunks }}>
      {() => (hunks ? <Diff lines={lines} picked={picked?.path === path ? picked.line : undefined} onPick={pick} /> : <p>{t.tooLarge}</p>)}
    </QueryView>
  );
}
