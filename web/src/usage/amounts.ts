/** Tokens, and the cost of those that have a price. */
export interface Spent {
  input_tokens: number;
  output_tokens: number;
  cost_usd?: number;
  priced_tokens?: number;
}

export interface Total {
  input: number;
  output: number;
  usd: number;
  /** How much of the cost is known. With "some", `usd` is a lower bound. */
  known: "all" | "some" | "none";
}

/** An agent that reports neither tokens nor money has an unknown cost. A price of zero gives a known one. */
const isPriced = ({ input_tokens, output_tokens, cost_usd = 0, priced_tokens = 0 }: Spent) => priced_tokens >= input_tokens + output_tokens && (priced_tokens > 0 || cost_usd > 0);

export function addUp(parts: Spent[]): Total {
  const sum = (field: keyof Spent) => parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  const usd = sum("cost_usd");
  return { input: sum("input_tokens"), output: sum("output_tokens"), usd, known: parts.length > 0 && parts.every(isPriced) ? "all" : usd > 0 ? "some" : "none" };
}

/** Formats dollars. A small amount gets more digits, so that only zero looks like zero. */
export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.0001) return "< $0.0001";
  return usd.toLocaleString("en-US", { style: "currency", currency: "USD", maximumFractionDigits: usd < 0.1 ? 4 : 2 });
}
