import type { ReactNode } from "react";
import { defineStrings } from "../lib/i18n";
import { Icon, type IconName } from "./Icon";

/** A colour scheme. The CSS class tone-NAME sets the variables --tone and --tone-soft. */
export type Tone = "neutral" | "accent" | "info" | "ok" | "warn" | "danger";

export function Badge({ tone = "neutral", icon, children }: { tone?: Tone; icon?: IconName; children: ReactNode }) {
  return (
    <span className={`badge tone-${tone}`}>
      {icon && <Icon name={icon} size={13} />}
      {children}
    </span>
  );
}

// The style and the names of every status of a run, step, question, delivery, schedule or tick.
const statuses: Record<string, [tone: Tone, icon: IconName, en: string, zh: string]> = {
  queued: ["neutral", "queued", "Queued", "排队中"],
  running: ["info", "running", "Running", "运行中"],
  waiting: ["warn", "clock", "Waiting", "等待中"],
  retrying: ["warn", "repeat", "Retrying", "重试中"],
  succeeded: ["ok", "succeeded", "Succeeded", "成功"],
  failed: ["danger", "failed", "Failed", "失败"],
  skipped: ["neutral", "skipped", "Skipped", "已跳过"],
  cancelled: ["neutral", "cancelled", "Cancelled", "已取消"],
  interrupted: ["danger", "alert", "Interrupted", "已中断"],
  open: ["warn", "question", "Open", "待回答"],
  allowed: ["ok", "succeeded", "Allowed", "已允许"],
  denied: ["danger", "cancelled", "Denied", "已拒绝"],
  answered: ["ok", "succeeded", "Answered", "已回答"],
  expired: ["neutral", "clock", "Expired", "已过期"],
  live: ["info", "running", "Streaming", "推送中"],
  due: ["info", "clock", "Due", "待发送"],
  accepted: ["ok", "succeeded", "Accepted", "平台已接收"],
  unknown: ["warn", "question", "Unconfirmed", "未确认"],
  held: ["warn", "pause", "Held", "已暂留"],
  dead: ["danger", "failed", "Undelivered", "未送达"],
  active: ["ok", "clock", "Active", "已启用"],
  paused: ["warn", "pause", "Paused", "已暂停"],
  done: ["neutral", "check", "Done", "已结束"],
  missed: ["warn", "skipped", "Missed", "已错过"],
  refused: ["danger", "cancelled", "Refused", "被拒绝"],
  silent: ["neutral", "succeeded", "Nothing to report", "无需汇报"],
};

export function statusStyle(status: string): { tone: Tone; icon: IconName } {
  const [tone, icon] = statuses[status] ?? ["neutral", "info"];
  return { tone, icon };
}

/** Returns a function that translates a status into the page's language. */
export const useStatusName = defineStrings(
  (status: string) => statuses[status]?.[2] ?? status,
  (status) => statuses[status]?.[3] ?? status,
);

export function StatusBadge({ status }: { status: string }) {
  const name = useStatusName();
  return <Badge {...statusStyle(status)}>{name(status)}</Badge>;
}

export function StatusIcon({ status, size }: { status: string; size?: number }) {
  const name = useStatusName()(status);
  const { tone, icon } = statusStyle(status);
  return (
    <span className={`status-icon tone-${tone}`} role="img" aria-label={name} title={name}>
      <Icon name={icon} size={size} />
    </span>
  );
}
