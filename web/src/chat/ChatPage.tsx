import "./chat.css";
import { useEffect, useState } from "react";
import { api, randomKey, usePages } from "../api";
import { href, Link, navigate } from "../lib/router";
import { IconButton, LinkButton, Loaded, More, Page, StatusIcon, Time } from "../ui";
import { Conversation } from "./Conversation";
import { useStrings } from "./strings";

/** The chat page. Without a name, it redirects to a random name. The server stores a conversation only once it has a run. */
export function ChatPage({ name }: { name?: string }) {
  const t = useStrings();
  const [listing, setListing] = useState(false);
  const conversations = usePages("conversations", (cursor, signal) => api.get("/api/conversations", { query: { cursor }, signal }));
  useEffect(() => {
    if (!name) navigate(href("chat", randomKey()) + location.search, { replace: true });
  }, [name]);

  const actions = (
    <>
      <IconButton className="chat-toggle" icon="list" label={t.conversations} aria-expanded={listing} onClick={() => setListing(!listing)} />
      <LinkButton icon="plus" to="/chat" onClick={() => setListing(false)}>{t.newChat}</LinkButton>
    </>
  );
  return (
    <Page fill title={t.chat} actions={actions}>
      <div className="chat" data-listing={listing}>
        <nav aria-label={t.conversations}>
          <Loaded query={conversations}>
            {(items) => items.map(({ name: other, answerer, latest }) => (
              <Link key={other} to={href("chat", other)} aria-current={other === name ? "page" : undefined} onClick={() => setListing(false)}>
                <span className="row">
                  <span className="truncate grow">{latest?.prompt || other}</span>
                  {latest && latest.status !== "succeeded" && <StatusIcon status={latest.status} size={14} />}
                </span>
                <span className="minor truncate">{answerer}{latest && <> · <Time at={latest.created} /></>}</span>
              </Link>
            ))}
          </Loaded>
          {conversations.data?.length === 0 && <p className="blank minor">{t.noConversations}</p>}
          <More onClick={conversations.more} />
        </nav>
        {name && <Conversation key={name} name={name} onChange={conversations.reload} />}
      </div>
    </Page>
  );
}
