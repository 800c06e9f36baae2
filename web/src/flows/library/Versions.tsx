import { api, fetchAll, type Flow as Published, useQuery } from "../../api";
import { useLocale } from "../../lib/i18n";
import { useParam } from "../../lib/router";
import { formatTime } from "../../lib/time";
import { Button, EmptyState, QueryView, Select } from "../../ui";
import { TextDiff } from "../TextDiff";
import { versionName } from "./catalogue";
import { useStrings } from "./strings";

interface Props {
  newest?: Published;
  /** The text in the editor. If set, it can be compared with the published versions. */
  draft?: string;
  onRestore?: (text: string) => void;
}

/** Compares any two versions of a flow. */
export function Versions({ newest, ...rest }: Props) {
  const t = useStrings();
  const path = { id: newest?.name ?? "" };
  const versions = useQuery(newest ? versionName(newest) : null, (signal) => fetchAll((query) => api.get("/api/flows/{id}/versions", { path, query, signal })));
  return (
    <div className="flow-panel">
      {newest ? <QueryView query={versions}>{(list) => <Comparison versions={list} {...rest} />}</QueryView> : <EmptyState icon="clock" title={t.noVersions}>{t.noVersionsAbout}</EmptyState>}
    </div>
  );
}

function Comparison({ versions, draft, onRestore }: Props & { versions: Published[] }) {
  const t = useStrings();
  const locale = useLocale();
  const [fromParam, setFrom] = useParam("from");
  const [toParam, setTo] = useParam("to");
  const published = versions.map(({ version = 0, published = "" }) => ({ value: String(version), title: t.versionN(version), label: `${t.versionN(version)} · ${formatTime(published, locale)}` }));
  const options = draft === undefined ? published : [{ value: "draft", title: t.theDraft, label: t.theDraft }, ...published];
  const from = options.find(({ value }) => value === fromParam) ?? options[1] ?? options[0];
  const to = options.find(({ value }) => value === toParam) ?? options[0];

  const texts = useQuery(`${from?.value} ${to?.value}`, (signal) => {
    const read = async (value?: string) => (value === "draft" ? undefined : (await api.get("/api/flows/{id}", { path: { id: `${versions[0]?.name}@${value}` }, signal })).source);
    return Promise.all([read(from?.value), read(to?.value)]);
  });
  const old = texts.data?.[0];
  return (
    <>
      <div className="columns">
        <Select label={t.from} options={options} value={from?.value ?? ""} onChange={setFrom} />
        <Select label={t.to} options={options} value={to?.value ?? ""} onChange={setTo} />
      </div>
      <QueryView query={texts}>{([before = draft, after = draft]) => <TextDiff label={`${from?.title} → ${to?.title}`} before={before ?? ""} after={after ?? ""} />}</QueryView>
      {onRestore && old && old !== draft && <div><Button icon="undo" onClick={() => onRestore(old)}>{t.restore(Number(from?.value))}</Button></div>}
    </>
  );
}
