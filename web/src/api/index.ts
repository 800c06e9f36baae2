export { api, ApiError, asError, fetchAll, hasStatus, ignoreStatus, randomKey, request, uploadFiles } from "./client";
export { pollEvents } from "./pollEvents";
export { streamEvents } from "./streamEvents";
export * from "./types";
export { type Action, useAction } from "./useAction";
export { hasRight, type Right, useCan, useMe } from "./useMe";
export { type Pages, type Query, usePages, useQuery } from "./useQuery";
export { useStatus } from "./useStatus";
