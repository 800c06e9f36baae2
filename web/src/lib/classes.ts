/** Joins class names, and skips the falsy values. */
export const classes = (...names: (string | false | null | undefined)[]) => names.filter(Boolean).join(" ");
