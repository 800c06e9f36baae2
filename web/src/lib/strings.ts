import { defineStrings } from "./i18n";

/** The strings that many pages use. */
export const useCommonStrings = defineStrings(
  {
    cancel: "Cancel",
    close: "Close",
    copy: "Copy",
    copied: "Copied",
    loading: "Loading…",
    more: "Show more",
    remove: "Remove",
    retry: "Try again",
    failed: "This could not be loaded",
    notFound: "There is nothing at this address",
    unreachable: "Errand cannot be reached. Check that errand serve is running.",
    agent: "Agent",
    flow: "Flow",
    status: "Status",
    actions: "Actions",
  },
  {
    cancel: "取消",
    close: "关闭",
    copy: "复制",
    copied: "已复制",
    loading: "加载中…",
    more: "显示更多",
    remove: "移除",
    retry: "重试",
    failed: "加载失败",
    notFound: "此地址没有内容",
    unreachable: "无法连接 Errand，请确认 errand serve 正在运行。",
    agent: "智能体",
    flow: "流程",
    status: "状态",
    actions: "操作",
  },
);

export const commonStrings = useCommonStrings.current;
