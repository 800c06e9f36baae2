import { api, fetchAll, type Flow as Published, type Schemas } from "../../api";

export interface Catalogue {
  drafts: Schemas["DraftFile"][];
  /** The newest version of each published flow. */
  library: Published[];
}

export async function readCatalogue(signal: AbortSignal): Promise<Catalogue> {
  const [drafts, library] = await Promise.all([fetchAll((query) => api.get("/api/drafts", { query, signal })), fetchAll((query) => api.get("/api/flows", { query, signal }))]);
  return { drafts, library };
}

export const versionName = ({ name, version }: Published) => `${name}@${version}`;
