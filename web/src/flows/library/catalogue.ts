import { api, fetchAll, type Flow as Published, type Schemas } from "../../api";

export interface Catalogue {
  drafts: Schemas["DraftFile"][];
  /** The newest version of each published flow. */
  library: Published[];
}

/** Reads the published flows, and for an owner the drafts. */
export async function readCatalogue(isOwner: boolean, signal: AbortSignal): Promise<Catalogue> {
  const [drafts, library] = await Promise.all([
    isOwner ? fetchAll((query) => api.get("/api/drafts", { query, signal })) : [],
    fetchAll((query) => api.get("/api/flows", { query, signal })),
  ]);
  return { drafts, library };
}

export const versionName = ({ name, version }: Published) => `${name}@${version}`;
