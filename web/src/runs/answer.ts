import type { Run } from "../api/types.ts";

const mediaLine = /[*_`[]{0,3}MEDIA[*_`]{0,3} ?[:：].*/g;

/** Returns a run's output for display. In an agent's answer, a MEDIA: line becomes the name of the file that the run has kept. */
export function shownOutput({ output, kept, flow }: Pick<Run, "output" | "kept" | "flow">): unknown {
  if (typeof output !== "string" || !kept || flow) return output;
  const names = kept.map(({ name }) => name).sort((a, b) => b.length - a.length);
  return output.replace(mediaLine, (line) => {
    const name = names.find((each) => line.includes(each));
    return name ? `📎 \`${name}\`${line.slice(line.lastIndexOf(name) + name.length).replace(/^[*_`\]"'>]+/, "")}` : line;
  });
}
