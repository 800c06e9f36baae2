# The keys of this release. No channel's address is ever reached: the test only reads.
listen: 127.0.0.1:0
hosts: [errand.test]
data: ../data
token: the-test-token
language: en
zone: Asia/Shanghai
retention: 0s
max_processes: 16

agents:
  bot:
    kind: echo
    dir: "chats/{{ conversation }}"
    effects: [read, write, command, network]
    commands: {allow: ["go test *"], ask: ["git push *"], deny: ["sudo *"]}
    max_turns: 4
    timeout: 20m
    permission_timeout: 5m
    repeatable: true
    on_interrupt: recover
  coder:
    kind: acp
    command: [coder, acp]
    env: {CODER_KEY: not-a-real-key}
    process: per_conversation
    tools: [ask, browser, fetch, flow, run, schedule, send, tracker]
    tool_rules: {allow: ["*"], ask: ["tracker_*"], deny: [fetch]}
  known: {preset: opencode, enabled: false}
  script: {kind: command, command: ./answer.sh}
  local: {kind: openai, url: "http://model.test/v1", model: small, key: not-a-real-key, api: responses}
  helper: {kind: hermes, profile: work, repair: false}

channels:
  phone:
    kind: telegram
    token: "123456:not-a-real-token"
    url: http://platform.test
    agent: bot
    allow: [1001]
    admins: [1001]
    offers: [coder, gate]
    pairing: true
    daily_turns: 200
    idle_reset: 8h
    busy: merge
    placeholder: One moment
    send_rate: platform
    on_unknown: hold
  work: {kind: wecom, bot_id: bot, secret: not-a-real-secret, url: "ws://platform.test", flow: gate}
  lark: {kind: feishu, app_id: cli_a1, app_secret: not-a-real-secret, url: "http://platform.test", agent: bot}
  bridge: {kind: webhook, secret: whsec_bm90LWEtcmVhbC1zZWNyZXQtYXQtYWxsLTAxMjM=, url: "http://platform.test/out", agent: bot}

schedules:
  digest:
    cron: "0 9 * * 1-5"
    zone: Europe/Berlin
    agent: bot
    prompt: Summarise.
    to: phone/1001
    missed: skip
    grace: 1h
    overlap: queue
    session: keep
    only_if: [test, -f, news]
    idle_timeout: 5m
    may_schedule: true
  often: {every: 90s, flow: gate, input: {text: hello}}
  once: {at: "2999-01-04 09:00", agent: bot, prompt: Later.}

resources: {repo: ./, GH_TOKEN: not-a-real-key}
mcp:
  tracker: {command: [tracker-mcp], env: {TRACKER_KEY: not-a-real-key}, timeout: 1m}
  remote: {url: "http://tools.test/mcp", headers: {Authorization: Bearer not-a-real-key}}
browser: {allow: ["wiki.test:443"], max: 2}
