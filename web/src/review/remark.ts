/**
 * Returns the prompt for a remark. The line is quoted in a code block that it cannot close, because an agent or a
 * stranger may have written it.
 */
export function writeRemark(place: string, line: string, remark: string): string {
  const longestRun = Math.max(2, ...(line.match(/`+/g) ?? []).map((run) => run.length));
  const fence = "`".repeat(longestRun + 1);
  return `${place}\n${fence}\n${line}\n${fence}\n${remark.trim()}`;
}
