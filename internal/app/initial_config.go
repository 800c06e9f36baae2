package app

import "errand/internal/agent/preset"

// InitialDir is the agents' folder in a new config. It does not hold the config, so every kind of
// sandbox can keep the agents away from that.
const InitialDir = "work"

// InitialConfig returns the config text that `errand init` writes, and the names of the agents in it.
func InitialConfig(project InitialProject) (text string, agents []string) {
	found := preset.Find()
	for _, installed := range found {
		agents = append(agents, installed.Name)
	}
	return configHead + preset.YAML(found, InitialDir) + agentExamples + project.yaml() + channelExamples, append(agents, "echo")
}

const configHead = `# Errand's config. Every key is optional, and an edit applies while errand serve runs.
# ${NAME} comes from the environment, or from a file named .env beside this one.
# Each agent runs in a sandbox. It can change only its conversation's checkout of a project, or else its dir.

`

const agentExamples = `  #
  # Any other agent that speaks ACP:
  # mine:
  #   kind: acp
  #   command: [my-agent, --acp]
  #   dir: work
  #   effects: [read]  # granted unasked: read, write, command, network
  #
  # A server that speaks OpenAI's API:
  # local:
  #   kind: openai
  #   url: http://127.0.0.1:11434/v1
  #   model: qwen3
`

const channelExamples = `
# Write to a bot once: it answers with the id to put under allow.
# channels:
#   phone:
#     kind: telegram
#     token: ${TELEGRAM_TOKEN}
#     agent: echo
#     allow: []
#
#   work:
#     kind: wecom
#     bot_id: ${WECOM_BOT_ID}
#     secret: ${WECOM_SECRET}
#     agent: echo
#     allow: []
#
#   # Other kinds: dingtalk, feishu, slack, discord, webhook, github, gitlab, gitea.
`
