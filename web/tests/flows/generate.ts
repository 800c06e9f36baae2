// Generates flows for tests: seeded random flows that mix all YAML styles, and large flows.

export type Random = ReturnType<typeof random>;

export function random(seed: number) {
  let state = Math.imul(seed, 0x9e3779b1);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const below = (n: number) => Math.floor(next() * n);
  return { below, chance: (p: number) => next() < p, pick: <T>(items: readonly T[]) => items[below(items.length)] as T };
}

/** Strings that YAML would parse differently if they were written without quotes. */
export const trickyStrings = [
  ...["plain words", "", " padded ", "true", "No", "null", "~", "007", "1e3", "a: b", "a:b", "a #b", "#a", "- a", "[a], {b}", "*a", "&a", "!a", "@a", "%a", "|", "? a"],
  ...["it's", 'say "hi"', `both ' and "`, "C:\\dir", "tab\there", "end:", "你好，世界", "全角\u3000空格", "😀 first", "nul\u0000", "next\u0085line", "\ufeffmark"],
  ...["two\nlines", "ends\n", "ends twice\n\n", "  indented\nfirst", "a\n  b\n\n# c", "blank \nends ", "a\n \nb", "crlf\r\nline", "\nlead", "key:\n- item\n---"],
];

/** Returns a random flow. Each comment has the form "note N on OWNER". */
export function randomFlow(r: Random): string {
  let [ids, notes] = [0, 0];
  const note = (on: string) => `# note ${String(++notes)} on ${on}`;
  const trailing = (on: string) => (r.chance(0.25) ? `  ${note(on)}` : "");
  const above = (on: string) => (r.chance(0.3) ? [note(on)] : []);
  const indent = (lines: string[], by: number) => lines.map((line) => line && " ".repeat(by) + line);
  const item = ([first = "", ...rest]: string[]) => [`- ${first}`, ...indent(rest, 2)];
  const some = <T>(least: number, make: () => T) => Array.from({ length: least + r.below(3) }, make);
  const id = (prefix: string) => prefix + String(++ids);
  const inline = (name = id("s")) => `{id: ${name}, ${r.pick(["set: 1", 'run: [ls, "-l"], retry: 2', "send: 'a # b', env: {A: x}"])}}`;

  function list(key: string, on: string, depth: number): string[] {
    if (depth > 0 && r.chance(0.3)) {
      const names = some(0, () => id("s"));
      if (r.chance(0.6)) return [`${key}: [${names.map((name) => inline(name)).join(", ")}]${trailing(on)}`];
      return [`${key}: [`, ...indent(names.map((name) => `${inline(name)},${trailing(name)}`), 4), "  ]"];
    }
    const gap = r.chance(0.4) ? [""] : [];
    const steps = some(depth ? 1 : 2, () => step(depth + 1)).flatMap((lines, i) => (i ? [...gap, ...lines] : lines));
    return [`${key}:${trailing(on)}`, ...indent(steps, r.pick([0, 2, 2, 4]))];
  }

  function route(depth: number): string[] {
    const name = id("r");
    if (r.chance(0.3)) return [...above(name), `- {case: ${name}${r.pick(["", ", steps: []", `, steps: [${inline()}]`])}}${trailing(name)}`];
    return [...above(name), ...item([`case: ${name}`, `if: a == "b"${trailing(name)}`, ...list("steps", name, depth)])];
  }

  function lane(depth: number): string[] {
    const name = id("l");
    return [...above(name), ...list(name, name, depth)];
  }

  function step(depth: number): string[] {
    const name = id("s");
    if (r.chance(0.2)) return [...above(name), `- ${inline(name)}${trailing(name)}`];
    const leaves = [
      () => ["agent: echo", `prompt: ${r.pick(["|", "|-", ">"])}${trailing(name)}`, "  Say hello.", "", "  # No comment."],
      () => ["run:", "  - ls", ...indent(above(name), 2), `  - -l${trailing(name)}`, ...above(name), `retry: 2${trailing(name)}`],
      () => ["run: make", "env:", `  A: "{{ input.a }}"${trailing(name)}`, ...indent(above(name), 2)],
      () => ['ask: "Two', '  lines?"', "schema:", ...above(name), "  type: string"],
    ];
    const holders = [
      () => ["branch:", ...indent(some(2, () => route(depth)).flat(), 2)],
      () => ["parallel:", ...indent(some(1, () => lane(depth)).flat(), 2)],
      () => ["for: input.list", ...list("steps", name, depth), ...(r.chance(0.4) ? list("finally", name, depth) : [])],
    ];
    const first = r.chance(0.15) ? [`description: First${trailing(name)}`] : [];
    return [...above(name), ...item([...first, `id: ${name}${trailing(name)}`, ...r.pick(depth < 3 && ids < 8 && r.chance(0.6) ? holders : leaves)()])];
  }

  const ending = r.chance(0.5) ? ["", note("flow"), "output:   'done'"] : [];
  return [note("flow"), "name:    spaced", "", ...list("steps", "flow", 0), ...ending, ""].join("\n");
}

/** Returns a flow that needs no agent. Each group of ten steps has a branch, a parallel step and a loop. */
export function largeFlow(steps: number): string {
  const ten = (n: string) => `
  # Part ${n}.
  - id: read_${n}
    description: Work out the figures of part ${n}.
    set: {total: ${n}, items: [1, 2, 3]}
  - id: route_${n}
    branch:
      - case: large
        if: steps.read_${n}.output.total > 10
        steps:
          - {id: flag_${n}, send: "Part ${n} is large."}
      - {case: small, steps: []}
  - id: both_${n}
    parallel:
      left:
        - id: left_${n}
          set: "{{ steps.read_${n}.output.total + 1 }}"
      right:
        - id: right_${n}
          set: "{{ steps.read_${n}.output.total * 2 }}"
  - id: each_${n}
    for: steps.read_${n}.output.items
    steps:
      - id: double_${n}
        set: "{{ item * 2 }}"
      - id: add_${n}
        set: "{{ steps.double_${n}.output + index }}"
  - id: tell_${n}
    send: |
      Part ${n} is done:
      {{ steps.each_${n}.output }}
`;
  return "steps:" + Array.from({ length: steps / 10 }, (_, i) => ten(String(i + 1))).join("");
}
