export { api, ApiError, asError, fetchAll, randomKey } from "./client";
export { streamEvents } from "./streamEvents";
export * from "./types";
export { type Action, useAction } from "./useAction";
export { type Pages, usePages } from "./usePages";
export { type Query, useQuery } from "./useQuery";
export { useStatus } from "./useStatus";
