import { defineStrings } from "../lib/i18n";

/** The title of each kind of agent and channel, and what to do outside Errand. The kinds are offered in this order. */
export const useTypeStrings = defineStrings<Partial<Record<string, { title: string; steps: string[] }>>>(
  {
    openai: { title: "OpenAI-compatible server", steps: ["A model behind OpenAI’s API, such as Ollama, vLLM or DeepSeek. It answers in text, and has no tools."] },
    acp: { title: "Another ACP agent", steps: ["A program on this machine that speaks the Agent Client Protocol."] },
    command: { title: "Any command", steps: ["A program that reads the prompt from its standard input, and prints the answer."] },
    a2a: { title: "Remote A2A agent", steps: ["An agent on another server that speaks Agent2Agent."] },
    hermes: { title: "Hermes", steps: ["For a Hermes on this machine, Errand finds the address and the key."] },
    telegram: {
      title: "Telegram",
      steps: [
        "In Telegram, send /newbot to @BotFather, and choose a name.",
        "Paste the token that it gives you below.",
      ],
    },
    slack: {
      title: "Slack",
      steps: [
        "At api.slack.com/apps, choose Create New App, then From a manifest, and paste this:",
        "Under OAuth & Permissions, install the app, and copy the bot token.",
        "Under Basic Information, generate an app-level token with the scope connections:write.",
      ],
    },
    discord: {
      title: "Discord",
      steps: [
        "Create an application in Discord’s developer portal. On its Bot page, choose Reset Token.",
        "Invite the bot with an OAuth2 link that has the scope bot, and the permissions View Channels, Send Messages, Send Messages in Threads, Attach Files and Read Message History.",
      ],
    },
    feishu: {
      title: "Feishu or Lark",
      steps: [
        "At open.feishu.cn/app or open.larksuite.com/app, create a custom app with the Bot feature.",
        "Grant im:message.p2p_msg:readonly, im:message.group_at_msg:readonly, im:message:send_as_bot, im:message:readonly, im:resource and cardkit:card:write.",
        "Paste its App ID and App Secret below, and save.",
        "Then choose the long connection on both tabs of Events & Callbacks, add im.message.receive_v1 and card.action.trigger, and publish a version.",
      ],
    },
    wecom: {
      title: "WeCom",
      steps: [
        "In WeCom, create an AI bot in API mode, with a long connection.",
        "Paste its id and secret below.",
      ],
    },
    dingtalk: {
      title: "DingTalk",
      steps: [
        "At open-dev.dingtalk.com, create an internal app. Add the Robot capability, in Stream mode.",
        "Grant qyapi_robot_sendmsg, Card.Instance.Write and Card.Streaming.Write, and publish a version.",
        "Paste its Client ID and Client Secret below.",
      ],
    },
    webhook: { title: "Your own webhook", steps: ["For any other platform. A bridge that you write posts signed JSON to /channels/NAME, and gets the answers."] },
    github: {
      title: "GitHub",
      steps: [
        "Make an account for the bot, with write access to the repository. It cannot be your own.",
        "Signed in as the bot, make a classic token with the scope repo.",
        "After saving, mention the bot on an issue.",
      ],
    },
    gitlab: {
      title: "GitLab",
      steps: [
        "Make an account for the bot, with write access to the repository. It cannot be your own.",
        "Signed in as the bot, make a token with the scope api.",
        "After saving, mention the bot on an issue.",
      ],
    },
    gitea: {
      title: "Gitea or Forgejo",
      steps: [
        "Make an account for the bot, with write access to the repository. It cannot be your own.",
        "Signed in as the bot, make a token that can write issue and repository, and read user.",
        "After saving, mention the bot on an issue.",
      ],
    },
  },
  {
    openai: { title: "OpenAI 兼容服务", steps: ["通过 OpenAI API 提供的模型，如 Ollama、vLLM 或 DeepSeek。它只用文字回答，不使用工具。"] },
    acp: { title: "其他 ACP 智能体", steps: ["本机上支持 Agent Client Protocol 的程序。"] },
    command: { title: "任意命令", steps: ["从标准输入读取提示词并输出回答的程序。"] },
    a2a: { title: "远程 A2A 智能体", steps: ["其他服务器上支持 Agent2Agent 的智能体。"] },
    hermes: { title: "Hermes", steps: ["对于本机上的 Hermes，Errand 会自动找到地址和密钥。"] },
    telegram: {
      title: "Telegram",
      steps: [
        "在 Telegram 中给 @BotFather 发送 /newbot，并取一个名字。",
        "把它返回的令牌粘贴到下面。",
      ],
    },
    slack: {
      title: "Slack",
      steps: [
        "在 api.slack.com/apps 依次选择 Create New App、From a manifest，并粘贴以下内容：",
        "在 OAuth & Permissions 中安装应用，并复制机器人令牌。",
        "在 Basic Information 中生成带 connections:write 权限的应用级令牌。",
      ],
    },
    discord: {
      title: "Discord",
      steps: [
        "在 Discord 开发者门户创建应用，并在 Bot 页面选择 Reset Token。",
        "用 OAuth2 链接邀请机器人：scope 选 bot，权限选 View Channels、Send Messages、Send Messages in Threads、Attach Files 和 Read Message History。",
      ],
    },
    feishu: {
      title: "飞书",
      steps: [
        "在 open.feishu.cn/app 或 open.larksuite.com/app 创建自建应用，并添加机器人能力。",
        "开通权限 im:message.p2p_msg:readonly、im:message.group_at_msg:readonly、im:message:send_as_bot、im:message:readonly、im:resource 和 cardkit:card:write。",
        "把 App ID 和 App Secret 粘贴到下面并保存。",
        "然后在“事件与回调”的两个页签中都选择长连接，添加 im.message.receive_v1 和 card.action.trigger，并发布版本。",
      ],
    },
    wecom: {
      title: "企业微信",
      steps: [
        "在企业微信中创建智能机器人，选择 API 模式和长连接。",
        "把它的 Bot ID 和 Secret 粘贴到下面。",
      ],
    },
    dingtalk: {
      title: "钉钉",
      steps: [
        "在 open-dev.dingtalk.com 创建企业内部应用，添加机器人能力，并选择 Stream 模式。",
        "开通权限 qyapi_robot_sendmsg、Card.Instance.Write 和 Card.Streaming.Write，并发布版本。",
        "把 Client ID 和 Client Secret 粘贴到下面。",
      ],
    },
    webhook: { title: "自定义 Webhook", steps: ["适用于其他任何平台。由你编写的桥接程序向 /channels/名称 发送带签名的 JSON，并接收回答。"] },
    github: {
      title: "GitHub",
      steps: [
        "为机器人单独创建一个账号，并授予仓库的写权限。不能使用你自己的账号。",
        "以机器人身份登录，创建带 repo 权限的 classic 令牌。",
        "保存后，在议题中提及机器人。",
      ],
    },
    gitlab: {
      title: "GitLab",
      steps: [
        "为机器人单独创建一个账号，并授予仓库的写权限。不能使用你自己的账号。",
        "以机器人身份登录，创建带 api 权限的令牌。",
        "保存后，在议题中提及机器人。",
      ],
    },
    gitea: {
      title: "Gitea 或 Forgejo",
      steps: [
        "为机器人单独创建一个账号，并授予仓库的写权限。不能使用你自己的账号。",
        "以机器人身份登录，创建可读写 issue 和 repository、可读 user 的令牌。",
        "保存后，在议题中提及机器人。",
      ],
    },
  },
);
