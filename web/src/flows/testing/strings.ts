import { defineStrings } from "../../lib/i18n";

export const useStrings = defineStrings(
  {
    test: "Run a test",
    testAbout: "It runs the text as it is here, saved or not. Its steps do real work.",
    run: "Run",
    input: "Input, as JSON",
    files: "Files",
    badJson: "This is not JSON.",
    optional: (name: string) => `${name} (optional)`,
    json: "As JSON.",
    defaultValue: (value: string) => `Default: ${value}`,
    cancel: "Cancel the run",
    open: "Open the run",
    result: "Result",
  },
  {
    test: "开始试运行",
    testAbout: "按当前内容运行，无论是否已保存。各步骤会真实执行。",
    run: "运行",
    input: "输入（JSON）",
    files: "文件",
    badJson: "这不是有效的 JSON。",
    optional: (name) => `${name}（选填）`,
    json: "请填写 JSON。",
    defaultValue: (value) => `默认：${value}`,
    cancel: "取消运行",
    open: "查看运行",
    result: "结果",
  },
);
