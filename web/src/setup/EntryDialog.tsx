import "./setup.css";
import { useState } from "react";
import { Dialog, Notice, QueryView } from "../ui";
import { EntryForm } from "./EntryForm";
import { useFormStrings } from "./formStrings";
import { describeSubject } from "./layout";
import { useStrings } from "./strings";
import { TypePicker } from "./TypePicker";
import { findEntry, type SectionName, type Settings, useSettings } from "./useSettings";

interface Props {
  section: SectionName;
  /** The entry to change. Without it, the dialog adds an entry of this type, or asks for the type. */
  name?: string;
  type?: string;
  onPickType: (type?: string) => void;
  onClose: () => void;
}

export function EntryDialog({ section, name: givenName, type = "", onPickType, onClose }: Props) {
  const t = useStrings();
  const { removedOutside } = useFormStrings();
  const query = useSettings();
  // The first answer stays, so that the form does not change under the user's hands. A save reads the file again.
  const [settings, setSettings] = useState<Settings>();
  if (!settings && query.data) setSettings(query.data);
  // A form that stays open after a save is about the saved entry, even if it began as a new one.
  const key = `${section} ${givenName} ${type}`;
  const [saved, setSaved] = useState<{ key: string; name: string }>();
  const name = saved?.key === key ? saved.name : givenName;
  function continueWith(next: Settings, savedName: string) {
    setSettings(next);
    setSaved({ key, name: savedName });
  }
  const frame = { title: name ? t.edit(name) : t.add[section], onClose };
  if (!settings) return query.error && <Dialog {...frame}><QueryView query={query}>{() => null}</QueryView></Dialog>;

  const entry = findEntry(settings, section, name);
  const refusal = settings.read_only ?? (name && !entry && removedOutside(name));
  if (refusal) return <Dialog {...frame}><Notice tone="warn">{refusal}</Notice></Dialog>;
  const kinds = settings.sections[section]?.kinds;
  const subject = describeSubject(settings, section, entry, kinds ? type : "");
  if (!entry && kinds && !Object.hasOwn(kinds, subject.kind)) return <Dialog {...frame}><TypePicker settings={settings} section={section} onPick={onPickType} /></Dialog>;
  return <EntryForm key={key} {...frame} {...{ settings, subject, entry }} onContinue={continueWith} onBack={!entry && kinds ? () => onPickType() : undefined} />;
}
