import { defineStrings } from "../lib/i18n";

export const useStrings = defineStrings(
  {
    agents: "Agents",
    checking: "Checking…",
    unchecked: "Not checked",
    ready: "Ready",
    trouble: "Needs attention",
    check: "Check again",
    repair: "Try to repair",
    chat: "Chat",
    chatWith: (agent: string) => `Chat with ${agent}`,
    load: (busy: number, waiting: number) => `${busy} at work, ${waiting} in line`,
    installation: "Installation",
    disabled: "Turned off",
  },
  {
    agents: "智能体",
    checking: "检查中…",
    unchecked: "未检查",
    ready: "就绪",
    trouble: "需要处理",
    check: "重新检查",
    repair: "尝试修复",
    chat: "对话",
    chatWith: (agent) => `与 ${agent} 对话`,
    load: (busy, waiting) => `${busy} 个进行中，${waiting} 个排队`,
    installation: "本机安装",
    disabled: "已停用",
  },
);
