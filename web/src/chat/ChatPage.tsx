import "./chat.css";
import { useEffect, useState } from "react";
import { api, randomKey, usePages } from "../api";
import { href, Link, navigate } from "../lib/router";
import { IconButton, LinkButton, Page, QueryView, ShowMore, StatusIcon, Time } from "../ui";
import { Conversation } from "./Conversation";
import { useStrings } from "./strings";

/** The chat page. Without a name, it redirects to a random name. The server stores a conversation only once it has a run. */
export function ChatPage({ name }: { name?: string }) {
  const t = useStrings();
  const [listOpen, setListOpen] = useState(false);
  const conversations = usePages("conversations", (cursor, signal) => api.get("/api/conversations", { query: { cursor }, signal }));
  useEffect(() => {
    if (!name) navigate(href("chat", randomKey()) + location.search, { replace: true });
  }, [name]);

  const actions = (
    <>
      <IconButton className="chat-toggle" icon="list" label={t.conversations} aria-expanded={listOpen} onClick={() => setListOpen(!listOpen)} />
      <LinkButton icon="plus" to="/chat" onClick={() => setListOpen(false)}>{t.newChat}</LinkButton>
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
                  {latest && latest.status !== "succeeded" && <StatusIcon status={latest.status} size={14} />}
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
