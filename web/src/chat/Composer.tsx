import { type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";
import { api, fetchAll, randomKey, type Schemas, uploadFiles, useAction, useQuery } from "../api";
import { useUnsent } from "../lib/unsent";
import { Button, ErrorNotice, Icon, IconButton, isComposing } from "../ui";
import { useStrings } from "./strings";

interface Props {
  placeholder: string;
  /** The conversation and the agent whose commands are offered. */
  target: { conversation: string; agent: string };
  /** Sends a message. `key` is the idempotency key, which stays the same when a failed message is sent again. */
  onSend: (message: Schemas["Message"], key: string) => Promise<void>;
  /** Extra controls beside the Send button. */
  children: ReactNode;
}

/** The message box. It keeps the text and the attachments until the server has accepted them. */
export function Composer({ placeholder, target, onSend, children }: Props) {
  const t = useStrings();
  const listId = useId();
  const fileInput = useRef<HTMLInputElement>(null);
  const [text, setText] = useUnsent(`chat ${target.conversation}`);
  const [files, setFiles] = useState<File[]>([]);
  const [highlight, setHighlight] = useState(0);
  const lastAttempt = useRef<{ text: string; files: File[]; key: string }>(null);

  const commands = useQuery(`commands ${target.agent}`, (signal) => fetchAll((page) => api.get("/api/commands", { query: { ...page, ...target }, signal })));
  const suggestions = highlight >= 0 && /^\/\S*$/.test(text) ? (commands.data ?? []).filter(({ name }) => `/${name}`.startsWith(text)) : [];
  const choice = suggestions[highlight];

  const send = useAction(async () => {
    if (!text.trim() && files.length === 0) return;
    const { key } = lastAttempt.current?.text === text && lastAttempt.current.files === files ? lastAttempt.current : (lastAttempt.current = { text, files, key: randomKey() });
    await onSend({ text, files: await uploadFiles(files) }, key);
    lastAttempt.current = null;
    setText((current) => (current.startsWith(text) ? current.slice(text.length) : current));
    setFiles((current) => current.filter((file) => !files.includes(file)));
  }, { inline: true });

  function updateText(next: string) {
    // An agent lists its commands only once it has a session.
    if (next.startsWith("/") && !text.startsWith("/")) commands.reload();
    setText(next);
    setHighlight(0);
  }

  function attach(added: FileList | null, event?: { preventDefault: () => void }) {
    if (!added?.length) return;
    event?.preventDefault();
    setFiles([...files, ...added]);
  }

  function handleKeyDown(event: KeyboardEvent) {
    if (isComposing(event) || event.shiftKey) return;
    const { key } = event;
    if (choice && (key === "ArrowDown" || key === "ArrowUp")) setHighlight((highlight + (key === "ArrowUp" ? suggestions.length - 1 : 1)) % suggestions.length);
    else if (choice && key === "Escape") setHighlight(-1);
    else if (choice && (key === "Tab" || (key === "Enter" && text !== `/${choice.name}`))) updateText(`/${choice.name} `);
    else if (key === "Enter") send.run();
    else return;
    event.preventDefault();
  }

  return (
    <div className="composer" onDragOver={(event) => event.preventDefault()} onDrop={(event) => attach(event.dataTransfer.files, event)}>
      {choice && (
        <div id={listId} className="commands" role="listbox" aria-label={t.commands} tabIndex={0} onMouseDown={(event) => event.preventDefault()}>
          {suggestions.map(({ name, args, help }) => (
            <div key={name} ref={name === choice.name ? scrollToOption : undefined} id={`${listId}-${name}`} role="option" aria-selected={name === choice.name} className="truncate" onClick={() => updateText(`/${name} `)}>
              <code>/{name} {args}</code> <span className="minor">{help}</span>
            </div>
          ))}
        </div>
      )}
      <ErrorNotice error={send.error} />
      <textarea
        autoFocus
        rows={1}
        aria-label={t.message}
        aria-autocomplete="list"
        aria-controls={choice && listId}
        aria-activedescendant={choice && `${listId}-${choice.name}`}
        placeholder={placeholder}
        value={text}
        onChange={(event) => updateText(event.target.value)}
        onKeyDown={handleKeyDown}
        onPaste={(event) => event.clipboardData.types.includes("text/plain") || attach(event.clipboardData.files, event)}
      />
      {files.length > 0 && (
        <div className="row wrap">
          {files.map((file, i) => (
            <span key={i} className="attachment row">
              <Icon name="file" size={14} />
              <span className="truncate">{file.name}</span>
              <IconButton small icon="close" label={t.detach(file.name)} onClick={() => setFiles(files.toSpliced(i, 1))} />
            </span>
          ))}
        </div>
      )}
      <div className="row">
        <IconButton icon="attach" label={t.attach} onClick={() => fileInput.current?.click()} />
        <input ref={fileInput} hidden multiple type="file" value="" onChange={(event) => attach(event.target.files)} />
        {children}
        <Button variant="primary" icon="send" pending={send.pending} onClick={send.run}>{t.send}</Button>
      </div>
    </div>
  );
}

function scrollToOption(option: HTMLElement | null) {
  option?.scrollIntoView({ block: "nearest" });
}
