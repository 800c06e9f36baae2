/** Escapes the characters that could hide or reorder text. */
export const showInvisible = (text: string) => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (c) => `\\u${(c.codePointAt(0) ?? 0).toString(16).padStart(4, "0")}`);

/** Cuts a text to a length, and marks the cut. */
export const shorten = (text: string, length: number) => (text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text);
