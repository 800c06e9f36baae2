import type { Schemas } from "../../api";
import { createStore, useStore } from "../../lib/store";

/** A document that the user supplied as the source of a flow. */
export interface SourceDocument {
  name: string;
  content: Schemas["Document"];
}

// The documents, by flow name. A flow's file stores only quotes, so a document is lost when the page is closed.
const documents = createStore<ReadonlyMap<string, SourceDocument | undefined>>(new Map());

export const storeDocument = (flow: string, document?: SourceDocument) => documents.set(new Map(documents.get()).set(flow, document));
export const useDocument = (flow: string) => useStore(documents).get(flow);
