import type { Schemas } from "../../api";
import { createStore, useStore } from "../../lib/store";

/** A document that the user supplied as the source of a flow. */
export interface Given {
  name: string;
  content: Schemas["Document"];
}

// The documents, by flow name. A flow's file stores only quotes, so a document is lost when the page is closed.
const documents = createStore<ReadonlyMap<string, Given | undefined>>(new Map());

export const keepDocument = (flow: string, document?: Given) => documents.set(new Map(documents.get()).set(flow, document));
export const useDocument = (flow: string) => useStore(documents).get(flow);
