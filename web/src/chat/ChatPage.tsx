import "./chat.css";
import { useEffect, useState } from "react";
import { api, randomKey, shownStatus, useMe, usePages } from "../api";
import { href, Link, navigate } from "../lib/router";
import { lastUnsentPlace } from "../lib/unsent";
import { Button, IconButton, Page, QueryView, ShowMore, StatusIcon, Time } from "../ui";
import { Conversation } from "./Conversation";
import { useStrings } from "./strings";

/**
 * The chat page. Without a name, it redirects to a conversation with an unsent message, or else to a random name. The
 * server stores a conversation only once it has a run.
 */
export function ChatPage({ name }: { name?: string }) {
  const t = useStrings();
  const [listOpen, setListOpen] = useState(false);
  const conversations = usePages("conversations", (cursor, signal) => api.get("/api/conversations", { query: { cursor }, signal }));
  const person = useMe().name;
  useEffect(() => {
    if (name) return;
    const unsent = location.search ? undefined : lastUnsentPlace(person, "chat ");
    navigate(href("chat", unsent ?? randomKey()) + location.search, { replace: true });
  }, [name, person]);

  function startNew() {
    setListOpen(false);
    navigate(href("chat", randomKey()));
  }

  const actions = (
    <>
      <IconButton className="chat-toggle" icon="list" label={t.conversations} aria-expanded={listOpen} onClick={() => setListOpen(!listOpen)} />
      <Button icon="plus" onClick={startNew}>{t.newChat}</Button>
    </>
  );
  return (
    <Page fill title={t.chat} actions={actions}>
      <div className="chat" data-list-open={listOpen}>
        <nav aria-label={t.conversations}>
          <QueryView query={conversations}>
            {(items) => items.map(({ name: other, in_chat: inChat, answerer, latest }) => (
              <Link key={other} to={href("chat", other)} aria-current={other === name ? "page" : undefined} onClick={() => setListOpen(false)}>
                <span className="row">
                  <span className="truncate grow">{latest?.prompt || other}</span>
                  {latest && shownStatus(latest) !== "succeeded" && <StatusIcon status={shownStatus(latest)} size={14} />}
                </span>
                <span className="minor truncate">{inChat && `${other} · `}{answerer}{latest && <> · <Time at={latest.created} /></>}</span>
              </Link>
            ))}
          </QueryView>
          {conversations.data?.length === 0 && <p className="blank minor">{t.noConversations}</p>}
          <ShowMore onClick={conversations.more} />
        </nav>
        {name && <Conversation key={name} name={name} onChange={conversations.reload} />}
      </div>
    </Page>
  );
}
