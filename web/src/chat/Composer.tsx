import { type KeyboardEvent, type ReactNode, useId, useRef, useState } from "react";
import { all, api, randomKey, type Schemas, useAction, useQuery } from "../api";
import { Button, ErrorNotice, Icon, IconButton } from "../ui";
import { useStrings } from "./strings";

interface Props {
  placeholder: string;
  /** Sends a message. `key` is the idempotency key, which stays the same when a failed message is sent again. */
  onSend: (message: Schemas["Message"], key: string) => Promise<void>;
  /** Extra controls beside the Send button. */
  children: ReactNode;
}

/** The message box. It keeps the text and the attachments until the server has accepted them. */
export function Composer({ placeholder, onSend, children }: Props) {
  const t = useStrings();
  const listId = useId();
  const picker = useRef<HTMLInputElement>(null);
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const [highlight, setHighlight] = useState(0);
  const lastTry = useRef<{ text: string; files: File[]; key: string }>(null);

  const commands = useQuery("commands", (signal) => all((query) => api.get("/api/commands", { query, signal }))).data ?? [];
  const offered = highlight >= 0 && /^\/\w*$/.test(text) ? commands.filter(({ name }) => `/${name}`.startsWith(text)) : [];
  const choice = offered[highlight];

  const send = useAction(async () => {
    if (!text.trim() && files.length === 0) return;
    const { key } = lastTry.current?.text === text && lastTry.current.files === files ? lastTry.current : (lastTry.current = { text, files, key: randomKey() });
    const uploads = await Promise.all(files.map((file) => api.post("/api/files", { query: { name: file.name }, body: file })));
    await onSend({ text, files: uploads.map(({ id }) => id) }, key);
    lastTry.current = null;
    setText((now) => (now.startsWith(text) ? now.slice(text.length) : now));
    setFiles((now) => now.filter((file) => !files.includes(file)));
  }, { inline: true });

  function type(next: string) {
    setText(next);
    setHighlight(0);
  }

  function attach(added: FileList | null, event?: { preventDefault: () => void }) {
    if (!added?.length) return;
    event?.preventDefault();
    setFiles([...files, ...added]);
  }

  function press(event: KeyboardEvent) {
    // Enter also confirms a word in an input method editor. Safari reports that only as key code 229.
    if (event.nativeEvent.isComposing || event.keyCode === 229 || event.shiftKey) return;
    const { key } = event;
    if (choice && (key === "ArrowDown" || key === "ArrowUp")) setHighlight((highlight + (key === "ArrowUp" ? offered.length - 1 : 1)) % offered.length);
    else if (choice && key === "Escape") setHighlight(-1);
    else if (choice && (key === "Tab" || (key === "Enter" && text !== `/${choice.name}`))) type(`/${choice.name} `);
    else if (key === "Enter") send.run();
    else return;
    event.preventDefault();
  }

  return (
    <div className="composer" onDragOver={(event) => event.preventDefault()} onDrop={(event) => attach(event.dataTransfer.files, event)}>
      {choice && (
        <div id={listId} className="commands" role="listbox" aria-label={t.commands} tabIndex={0} onMouseDown={(event) => event.preventDefault()}>
          {offered.map(({ name, args, help }) => (
            <div key={name} ref={name === choice.name ? reveal : undefined} id={`${listId}-${name}`} role="option" aria-selected={name === choice.name} className="truncate" onClick={() => type(`/${name} `)}>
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
        onChange={(event) => type(event.target.value)}
        onKeyDown={press}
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
        <IconButton icon="attach" label={t.attach} onClick={() => picker.current?.click()} />
        <input ref={picker} hidden multiple type="file" value="" onChange={(event) => attach(event.target.files)} />
        {children}
        <Button variant="primary" icon="send" pending={send.pending} onClick={send.run}>{t.send}</Button>
      </div>
    </div>
  );
}

function reveal(option: HTMLElement | null) {
  option?.scrollIntoView({ block: "nearest" });
}
