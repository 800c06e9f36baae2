import { commonStrings } from "../lib/strings";
import type { paths } from "./schema.gen";
import { keyHeader, reportConnection } from "./session";
import type { Page, Schemas } from "./types";

/** An error response from the server. The status is 0 if the server could not be reached. */
export class ApiError extends Error {
  readonly status: number;
  /** The individual problems. For a problem in a file, the location is FILE:LINE:COLUMN. */
  readonly faults: Schemas["ErrorDetail"][];
  /** The problem's type, for the few that have one. */
  readonly type?: string;

  constructor(status: number, detail: string, faults?: Schemas["ErrorDetail"][] | null, type?: string) {
    super(detail);
    this.status = status;
    this.faults = faults ?? [];
    this.type = type;
  }
}

export const hasStatus = (caught: unknown, status: number) => caught instanceof ApiError && caught.status === status;

/** Returns a `catch` handler that turns an error with this status into undefined. */
export const ignoreStatus = (status: number) => (caught: unknown): undefined => {
  if (!hasStatus(caught, status)) throw caught;
};

export const asError = (caught: unknown) => (caught instanceof Error ? caught : new Error(String(caught)));

interface RequestOptions {
  path?: Record<string, string | number>;
  query?: Record<string, string | number | boolean | undefined>;
  /** A Blob is sent as raw bytes. Any other value is sent as JSON. */
  body?: unknown;
  /** The value of the Idempotency-Key header. */
  key?: string;
  signal?: AbortSignal;
}

/** Sends a request and returns the response. It throws an ApiError unless the status is 2xx. */
export async function request(method: string, route: string, { path, query = {}, body, key, signal }: RequestOptions = {}): Promise<Response> {
  const url = new URL(route.replace(/\{(\w+)\}/g, (_, name: string) => encodeURIComponent(path?.[name] ?? "")), location.origin);
  for (const [name, value] of Object.entries(query)) {
    if (value !== undefined && value !== "") url.searchParams.set(name, String(value));
  }
  const isBlob = body instanceof Blob;
  const headers = new Headers(keyHeader());
  if (body !== undefined) headers.set("Content-Type", isBlob ? "application/octet-stream" : "application/json");
  if (key) headers.set("Idempotency-Key", key);

  const response = await fetch(url, { method, headers, signal, body: isBlob ? body : JSON.stringify(body) }).catch(() => {
    signal?.throwIfAborted();
    reportConnection("down");
    throw new ApiError(0, commonStrings().unreachable);
  });
  // A reverse proxy returns 502, 503 or 504 when the server behind it is down.
  reportConnection(response.status === 401 ? "signed-out" : response.status >= 502 && response.status <= 504 ? "down" : "up");
  if (response.ok) return response;
  const problem = (await response.json().catch(() => ({}))) as Schemas["ErrorModel"];
  throw new ApiError(response.status, problem.detail ?? `HTTP ${response.status}`, problem.errors, problem.type);
}

type Method = "get" | "post" | "put" | "patch" | "delete";
type Routes<M extends Method> = { [R in keyof paths]: paths[R][M] extends { responses: unknown } ? R : never }[keyof paths];
type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : T extends { content: object } ? Blob : undefined;
type Input<Op> = Op extends { parameters: infer Parameters; requestBody?: infer Body }
  ? Omit<Parameters, "header" | "cookie"> & Pick<RequestOptions, "key" | "signal"> & (Op extends { requestBody: object } ? { body: Json<Body> } : { body?: Json<Body> })
  : never;
type Output<Op> = Op extends { responses: infer Responses } ? Json<Responses[Exclude<keyof Responses, "default">]> : never;
type Arguments<Op> = object extends Input<Op> ? [options?: Input<Op>] : [options: Input<Op>];

function createMethod<M extends Method>(method: M) {
  return async <R extends Routes<M>>(route: R, ...[options]: Arguments<paths[R][M]>) => {
    const response = await request(method.toUpperCase(), route, options);
    return (response.status === 204 ? undefined : await response.json()) as Output<paths[R][M]>;
  };
}

/** The API client, with types from the OpenAPI document. Example: api.get("/api/runs/{id}", { path: { id } }). */
export const api = { get: createMethod("get"), post: createMethod("post"), put: createMethod("put"), patch: createMethod("patch"), delete: createMethod("delete") };

/** Fetches every page of a list. Example: fetchAll((query) => api.get("/api/flows", { query })). */
export async function fetchAll<T>(fetchPage: (query: { cursor: string; limit: number }) => Promise<Page<T>>): Promise<T[]> {
  const items: T[] = [];
  let cursor = "";
  do {
    const page = await fetchPage({ cursor, limit: 500 });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** Uploads files, and returns their ids. */
export const uploadFiles = (files: File[]) => Promise.all(files.map(async (file) => (await api.post("/api/files", { query: { name: file.name }, body: file })).id));

/** Returns a random hex string. crypto.randomUUID is not available over plain HTTP. */
export const randomKey = () => Array.from(crypto.getRandomValues(new Uint8Array(8)), (byte) => byte.toString(16).padStart(2, "0")).join("");
