import { defineStrings } from "../lib/i18n";

export const usePageStrings = defineStrings(
  {
    projects: { title: "Projects", none: "No projects yet", about: "A project is a git repository. Each conversation gets its own checkout of it, with a diff, undo and push." },
    triggers: { title: "Triggers", none: "No triggers yet", about: "A trigger starts an agent or a flow when something happens: an alert, a new pull request, a failed build." },
    noEvents: "No event yet",
    outcomes: { started: "Started a run", skipped: "Skipped", repeated: "A repeat", limited: "Over the limit", failed: "Failed" },
  },
  {
    projects: { title: "项目", none: "还没有项目", about: "项目是一个 git 仓库。每个对话都有自己的工作副本，可以查看改动、撤销和推送。" },
    triggers: { title: "触发器", none: "还没有触发器", about: "触发器在事件发生时启动智能体或流程，例如告警、新的拉取请求或构建失败。" },
    noEvents: "还没有收到事件",
    outcomes: { started: "已启动运行", skipped: "已跳过", repeated: "重复事件", limited: "超出限额", failed: "失败" },
  },
);
