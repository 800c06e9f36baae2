package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// The values of Settings.Product. Each is also a part of the name that the agent reports.
const (
	claude   = "claude"
	codex    = "codex"
	gemini   = "gemini"
	openCode = "opencode"
	qwen     = "qwen"
)

// askingModes has the mode in which each product asks before it acts. opencode has no such mode:
// its permission rules decide in every mode.
var askingModes = map[string]string{claude: "default", codex: "read-only", gemini: "default", qwen: "default"}

// product returns the configured product, or else the product that the handshake names, if any.
func (p *peer) product() string {
	name := cmp.Or(p.settings.Product, strings.ToLower(p.info.AgentInfo.Name))
	for _, product := range []string{claude, codex, gemini, openCode, qwen} {
		if strings.Contains(name, product) {
			return product
		}
	}
	return ""
}

// asks reports whether a turn needs the rules that make its agent ask.
func (s *Settings) asks(turn agent.Turn) bool {
	return isAskingMode(cmp.Or(turn.Settings.Mode, s.Mode))
}

// rulesArePerProcess reports whether a product gets those rules when it starts. Claude Code gets them when a
// session opens.
func rulesArePerProcess(product string) bool { return product == gemini || product == qwen }

// launchSpec returns how to start the agent so that allow rules in its own settings do not skip
// Errand's rules.
func (p *peer) launchSpec() (spec proc.Spec, err error) {
	spec = proc.Spec{Argv: p.settings.Command, Dir: p.dir, Env: map[string]string{}, Sandbox: p.sandbox}
	maps.Copy(spec.Env, p.settings.Env)
	switch {
	case p.settings.Product == openCode:
		err = p.setOpenCodeRules(spec)
	case p.settings.Product == gemini && p.asks:
		// The flag replaces tools.allowed in the user's settings. No tool has this name.
		spec.Argv = append(slices.Clip(spec.Argv), "--allowed-tools=none")
	case p.settings.Product == qwen && (p.asks || p.sandbox != nil):
		err = p.setQwenDefaults(spec.Env, p.asks)
		spec.Sandbox = p.sandbox.WithRead(p.rulesDir)
	}
	return spec, err
}

// setQwenDefaults writes Qwen Code's layer of system defaults, unless that layer is in use. It makes
// commands run without a pseudo-terminal, which the Landlock tier cannot offer. If ask is set, it adds
// ask rules. They outrank the user's allow rules, but not the user's deny rules.
func (p *peer) setQwenDefaults(env map[string]string, ask bool) (err error) {
	const variable = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
	for _, dir := range []string{"/etc/qwen-code", "/Library/Application Support/QwenCode", `C:\ProgramData\qwen-code`} {
		if _, err := os.Stat(filepath.Join(dir, "system-defaults.json")); err == nil || env[variable] != "" {
			return nil
		}
	}
	settings := `"tools": {"shell": {"enableInteractiveShell": false}}`
	if ask {
		settings += `, "permissions": {"ask": ["Bash", "Edit", "WebFetch"]}`
	}
	p.rulesDir, err = os.MkdirTemp("", "errand-qwen-")
	if err == nil {
		env[variable] = filepath.Join(p.rulesDir, "settings.json")
		err = os.WriteFile(env[variable], []byte("{"+settings+"}"), 0o600)
	}
	if err != nil {
		return fmt.Errorf("write Qwen Code's permission rules: %w; check Errand's TMPDIR", err)
	}
	return nil
}

// claudeOptions returns the _meta with which a session of Claude Code is opened. It subscribes to
// the SDK's messages about usage, the transcript and background work. In an asking mode it also adds ask
// rules. They outrank the user's allow rules and Claude's own list of harmless commands, but not the
// user's deny rules.
func claudeOptions(ask bool) json.RawMessage {
	options := "{}"
	if ask {
		options = `{"settings": {"sandbox": {"autoAllowBashIfSandboxed": false}, "permissions": {"ask": [
			"Bash", "PowerShell", "Monitor", "Read", "Edit", "Write", "NotebookEdit", "WebFetch", "WebSearch"]}}}`
	}
	const messages = `[{"type": "assistant"}, {"type": "result"},
		{"type": "system", "subtype": "session_state_changed"}, {"type": "system", "subtype": "background_tasks_changed"}]`
	return json.RawMessage(`{"claudeCode": {"emitRawSDKMessages": ` + messages + `, "options": ` + options + `}}`)
}

// query runs a short command in the agent's folder and environment, and decodes the JSON that it prints.
func (p *peer) query(ctx context.Context, argv []string, result any) error {
	ctx, cancel := context.WithTimeout(ctx, p.settings.HandshakeTimeout)
	defer cancel()
	process, err := p.procs.Start(ctx, proc.Spec{Argv: argv, Dir: p.dir, Env: p.settings.Env, Sandbox: p.sandbox, Uncapped: true})
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { process.Stop() })()
	_ = process.Stdin().Close()
	err = json.NewDecoder(io.LimitReader(process.Stdout(), maxLine)).Decode(result)
	process.Stop()
	if err != nil {
		return fmt.Errorf("%w %s", cmp.Or(context.Cause(ctx), err), process.StderrTail())
	}
	return nil
}
