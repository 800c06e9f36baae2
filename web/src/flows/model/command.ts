// Converts between the two forms of a command: a shell script, and a program with its arguments.

const quotedPart = /\{\{.*?\}\}|'[^']*'|"[^"$`\\]*"/g;
const word = new RegExp(String.raw`(?:${quotedPart.source}|\S)+`, "g");

/** Returns the words of a script, or undefined if it needs a shell, as for a pipe or a variable. */
export function toProgram(script: string): string[] | undefined {
  const unquoted = script.trim().replace(quotedPart, "x");
  if (/[\n|&;<>()$`\\"'*?[\]#~{}!]|^\w+=/.test(unquoted)) return undefined;
  return (script.match(word) ?? [""]).map((each) => each.replace(quotedPart, (part) => (part.startsWith("{{") ? part : part.slice(1, -1))));
}

const shellQuote = (text: string) => (/^[\w./:=@%+,-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`);

export const toScript = (words: string[]): string => (words.join("") ? words.map(shellQuote).join(" ") : "");
