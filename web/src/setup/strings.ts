import { defineStrings } from "../lib/i18n";

export const useStrings = defineStrings(
  {
    add: { agents: "Add an agent", channels: "Connect a chat", projects: "Add a project", people: "Add a person", triggers: "Add a trigger" },
    edit: (name: string) => `Change ${name}`,
  },
  {
    add: { agents: "添加智能体", channels: "接入聊天平台", projects: "添加项目", people: "添加成员", triggers: "添加触发器" },
    edit: (name) => `修改 ${name}`,
  },
);
