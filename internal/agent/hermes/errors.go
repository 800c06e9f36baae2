package hermes

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"errand/internal/agent/openai"
	"errand/internal/text/redact"
)

// needsManualFix reports whether the problem must be left to the user, because the intended setup is unclear.
func (f *finder) needsManualFix(inst *installation, probeErr error) bool {
	listener, key := inst.listener(), string(f.settings.Key)
	switch {
	case listener.disabled, key != "" && key != inst.selected.key:
		return true
	case errors.Is(probeErr, errWrongKey), errors.Is(probeErr, errWrongProfile):
		// The Hermes that answers is in use, so repair only a profile that has no port or key yet.
		return !inst.selected.isNamed() || listener == inst.selected && inst.selected.port != 0 || listener != inst.selected && usableKey(inst.selected.key)
	}
	return errors.Is(probeErr, errNotHermes) && listener == inst.selected && listener.port != 0 && !listener.running()
}

// addAdvice adds the next step to an error from a local gateway.
func (f *finder) addAdvice(inst *installation, probeErr error) error {
	listener, key := inst.listener(), string(f.settings.Key)
	env, log, running := listener.path(".env"), listener.path("logs", "gateway.log"), listener.running()
	restart := listener.commandLine("gateway restart")
	var step string
	switch {
	case listener.disabled:
		step = "its API server is switched off by enabled: false in " + listener.path("config.yaml") + "; remove that line"
	case key != "" && key != inst.selected.key:
		step = fmt.Sprintf("this agent's key is not the %s in %s; make them the same, or remove the agent's", keyVariable, inst.selected.path(".env"))
	case errors.Is(probeErr, errWrongKey) && running:
		step = fmt.Sprintf("the gateway runs with a key other than the %s in %s; put its key there, or run %s", keyVariable, inst.selected.path(".env"), restart)
	case !errors.Is(probeErr, openai.ErrUnreachable) && !running:
		step = fmt.Sprintf("the port is taken, and not by this profile's gateway; free it, or set another %s in %s", portVariable, env)
	case !usableKey(inst.selected.key):
		step = fmt.Sprintf("it opens its port only with an %s of %d or more characters; set one in %s, and run %s", keyVariable, minKeyLength, inst.selected.path(".env"), restart)
	case running:
		step = fmt.Sprintf("the gateway is running, but %s; run %s", cmp.Or(excerpt(listener.state().Platforms.Server.Error), "not as its settings say"), restart)
	default:
		step = "the gateway is not running; run " + listener.commandLine("gateway")
	}
	return mask(inst.secrets(f.settings), fmt.Errorf("%w: %s (its log is %s)", probeErr, step, log))
}

// maxQuoteLength is the limit, in characters, on text from Hermes in an error or a note.
const maxQuoteLength = 400

func providerError(message string) error {
	return fmt.Errorf("ask Hermes: it reports: %s; check its model and provider with hermes doctor", excerpt(message))
}

// causeOf extracts the cause from an error of package openai, which has the form "action: cause; advice".
func causeOf(err error) string {
	_, cause, _ := strings.Cut(err.Error(), ": ")
	if end := strings.LastIndex(cause, "; "); end >= 0 {
		return cause[:end]
	}
	return cause
}

func excerpt(text string) string { return redact.Excerpt(text, maxQuoteLength) }
