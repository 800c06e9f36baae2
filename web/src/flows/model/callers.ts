import type { Flow as Published } from "../../api/types.ts";

/** Returns the flows that use a flow without naming a version, directly or through others. Each comes after those that it uses. */
export function callersOf(library: readonly Pick<Published, "name" | "uses">[], name: string): string[] {
  const seen = new Set([name]);
  const callers: string[] = [];
  function visit(used: string) {
    for (const flow of library) {
      if (seen.has(flow.name) || !flow.uses?.includes(used)) continue;
      seen.add(flow.name);
      visit(flow.name);
      callers.unshift(flow.name);
    }
  }
  visit(name);
  return callers;
}
