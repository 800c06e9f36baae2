import { useEffect, useEffectEvent } from "react";
import { api, fetchAll, type Question, useCan } from "../api";
import { navigate } from "../lib/router";
import { persistentStore, useStore } from "../lib/store";
import { shorten, showInvisible } from "../lib/text";
import { sleep } from "../lib/wait";
import { useStrings } from "./strings";

const setting = persistentStore<"on" | "off">("notifications", "off");
const pollIntervalMs = 10_000;

/** A browser offers notifications only over HTTPS or on localhost. */
const isOffered = () => isSecureContext && "Notification" in window;

export const useNotificationsOn = () => useStore(setting) === "on" && isOffered() && Notification.permission === "granted";

export const turnNotificationsOff = () => setting.set("off");

/** Asks the browser for its permission, and shows a first notification. It throws if the browser refuses. */
export async function turnNotificationsOn(): Promise<void> {
  const t = useStrings.current();
  setting.set("off");
  if (!isOffered()) throw new Error(t.notifyUnsupported);
  if ((await Notification.requestPermission()) !== "granted") throw new Error(t.notifyBlocked);
  try {
    new Notification("Errand", { body: t.notifyOn });
  } catch {
    throw new Error(t.notifyUnsupported); // Phones allow this only in a service worker.
  }
  setting.set("on");
}

/** The id of a question's element on any page. */
export const questionElementId = (id: string) => `question-${id}`;

/** Notifies of each new question that the person may answer, while that is turned on. Only AppShell calls it. */
export function useQuestionNotifications(onQuestion: () => void): void {
  const isOn = [useNotificationsOn(), useCan("start")].every(Boolean);
  const report = useEffectEvent(onQuestion);
  useEffect(() => {
    if (!isOn) return;
    const controller = new AbortController();
    void watchQuestions(controller.signal, () => report());
    return () => controller.abort();
  }, [isOn]);
}

/** Polls in a hidden tab too, unlike useQuery. It closes a notification when its question is no longer open. */
async function watchQuestions(signal: AbortSignal, onQuestion: () => void): Promise<void> {
  // The questions that are open at the start are in the inbox's count, and get no notification.
  let known: Map<string, Notification | undefined> | undefined;
  while (!signal.aborted) {
    const open = await fetchAll((query) => api.get("/api/questions", { query, signal })).catch(() => undefined); // The next poll tries again.
    if (open) {
      const current = new Map<string, Notification | undefined>();
      for (const question of open.filter(({ can_answer }) => can_answer)) {
        const isNew = known?.has(question.id) === false;
        current.set(question.id, isNew ? notify(question) : known?.get(question.id));
        if (isNew) onQuestion();
      }
      known?.forEach((notification, id) => current.has(id) || notification?.close());
      known = current;
    }
    await sleep(pollIntervalMs, signal);
  }
  known?.forEach((notification) => notification?.close());
}

/** Shows a notification, unless the person is looking at the question. With the tag, several tabs show only one. */
function notify({ id, kind, text, for: person }: Question): Notification | undefined {
  if (!document.hidden && document.hasFocus() && document.getElementById(questionElementId(id))) return undefined;
  const t = useStrings.current();
  const notification = new Notification([t.kinds[kind], person && t.for(person)].filter(Boolean).join(" · "), { body: showInvisible(shorten(text, 200)), tag: id });
  notification.onclick = () => {
    window.focus();
    navigate(`/inbox?question=${encodeURIComponent(id)}`);
    notification.close();
  };
  return notification;
}
