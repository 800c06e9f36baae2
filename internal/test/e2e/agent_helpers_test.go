package e2e

import (
	"fmt"

	"errand/internal/agent/acp/acptest"
	"errand/internal/agent/openai/openaitest"
)

// acpEntry returns the config of the scripted ACP agent, which runs the @@ directives in its prompts.
func acpEntry(keys string, options ...acptest.Option) string {
	return fmt.Sprintf("{kind: acp, command: %s, env: {GORACE: atexit_sleep_ms=0}, handshake_timeout: %s, %s}",
		toJSON(acptest.Command(options...)), waitTimeout, keys)
}

func modelEntry(model *openaitest.Server, keys string) string {
	return fmt.Sprintf("{kind: openai, url: %q, model: %s, key: %s, %s}", model.URL, openaitest.Model, openaitest.Key, keys)
}

// botConfig returns an agents section with one agent, named bot.
func botConfig(entry string) string { return "agents:\n  bot: " + entry + "\n" }
