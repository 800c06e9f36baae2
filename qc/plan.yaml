# Errand's own plan. Each command is one end-to-end test of the real binary: see docs/guides/qc.md.
schema_version: 0.5.0
id: errand
target_project: errand
risk_level: high
project_profiles:
  - background-agent-scheduler
  - agent-ui-tui-desktop
  - agent-tool-mcp-gateway
  - multi-channel-agent-gateway
# The gate matrix also calls for static, unit and contract-protocol. Those are the rest of .ci/run.
required_gates: [fake-integration, runtime-e2e, ui-interaction, stress-concurrency]
evidence_policy: >-
  Each case keeps its own evidence. Platforms and sites are fakes on loopback, and every credential
  is made up.
pass_env: [ERRAND_TEST_BINARY, CGO_ENABLED, GOFLAGS, GOCACHE, GOMODCACHE, GOPATH, GOTOOLCHAIN, XDG_CACHE_HOME]

cases:
  - id: scheduler-restart
    name: A scheduler restart does not duplicate work
    project_profile: background-agent-scheduler
    surface: cli-stream
    target: Schedules, and recovery after a kill
    risk: A job is done twice, or not at all.
    required_gates: [fake-integration, runtime-e2e, stress-concurrency]
    steps:
      - Run a flow each second, which writes its work to a file.
      - Kill the server while a run is half done, as a tick falls due, and for longer than a tick.
    expected:
      - Every second has one tick, and every tick one run.
      - Each step is done once, and the run that was half done is finished.
      - The work gets none of the server's credentials.
    required_evidence: [restart_log, ticks, work_log, environment]
    command: [go, test, -vet=off, -count=1, -v, -run, ^TestQCCaseSchedulerRestart$, ../internal/test/e2e]
    timeout: 10m

  - id: terminal-markdown
    name: The terminal streams Markdown correctly at several widths
    project_profile: agent-ui-tui-desktop
    surface: tui
    target: errand chat
    risk: An answer loses text, or shows its markup.
    required_gates: [ui-interaction, runtime-e2e]
    steps:
      - Open errand chat on pseudo-terminals of 40, 80 and 120 columns.
      - Have an agent stop inside a code block and inside a table, then finish.
      - Have it give the same answer in one piece.
    expected:
      - What has come is on the screen while the agent is still writing.
      - Every word is there, and no markup.
      - The streamed answer ends up as the one that came whole.
    required_evidence: [screens, viewports_and_keys]
    command: [go, test, -vet=off, -count=1, -v, -run, ^TestQCCaseTerminalMarkdown$, ../internal/test/e2e]
    timeout: 10m

  - id: browser-local-target
    name: The browser is denied a local target and cleans up
    project_profile: agent-tool-mcp-gateway
    surface: browser-automation
    target: An agent's browser tools, in Chromium
    risk: An agent or a page reaches a service on this machine.
    required_gates: [fake-integration, runtime-e2e]
    steps:
      - Have an agent open an allowed page, which loads an image from a local server that is not allowed.
      - Have it take a screenshot, then open that server directly and by a redirect.
    expected:
      - The allowed page is read, and the other server gets no connection.
      - The agent is told why, and the trace has the refusal.
      - Chromium's processes and profile are gone when the run has ended.
    required_evidence: [page_snapshot, screenshot, console_network_log, cleanup_log]
    command: [go, test, -vet=off, -count=1, -v, -run, ^TestQCCaseBrowserLocalTarget$, ../internal/test/e2e]
    timeout: 10m

  - id: gateway-restart
    name: A gateway restart does not deliver twice
    project_profile: multi-channel-agent-gateway
    surface: channel-ui
    target: Delivery to WeCom and Telegram
    risk: A person gets an answer twice, or a transcript gives away a credential or who wrote.
    required_gates: [fake-integration, runtime-e2e]
    steps:
      - Have an agent answer with a credential in its text, and the platform show that but never confirm it.
      - Kill the server, start it again, and have the platform deliver the question again.
    expected:
      - The agent is asked once, and the chat has one answer.
      - No credential is in the chat, the trace or the log.
      - The transcript that errand qc keeps has no user's id.
    required_evidence: [channel_transcript, restart_log, delivery_state]
    command: [go, test, -vet=off, -count=1, -v, -run, ^TestQCCaseGatewayRestart$, ../internal/test/e2e]
    timeout: 10m
