package policy_test

import (
	"testing"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/engine/policy"
)

func TestAMessageIsNotACommand(t *testing.T) {
	t.Parallel()
	rules := policy.Policy{Effects: []agent.Effect{agent.Command}, Commands: config.CommandRules{
		Allow: []string{"git *", "gh pr create *", "bash *"}, Ask: []string{"git commit * --amend"}, Deny: []string{"rm *"},
	}}
	const message = "fix(cart): keep `total` in $USD; don't round\n\nrm is not run. Co-Authored-By: Ann <ann@example.com>\n"
	for line, want := range map[string]policy.Decision{
		"git commit -m \"$(cat <<'EOF'\n" + message + "EOF\n)\"":                         policy.Allow,
		"git commit -am \"$(cat <<\"END\"\n" + message + "END\n   )\"\n":                 policy.Allow,
		"git commit -F - <<'EOF'\n" + message + "EOF":                                    policy.Allow,
		"git commit --file=- <<EOF\nFix (a) & b\nEOF\n":                                  policy.Allow,
		"git commit -m \"fix(cart): a; b\n\nMore.\" -m '$(id)'":                          policy.Allow,
		"gh pr create --title 'Fix (a)' --body \"$(cat <<'EOF'\n" + message + "EOF\n)\"": policy.Allow,
		"git commit -a \\\n  -m \"Fix (a)\n\n# Notes\nSee #12.\"":                        policy.Allow,

		// In each of these, bash runs id.
		"git commit -m a \\\r\nid":    policy.Ask,
		"git commit -m a \r#; id":     policy.Ask,
		"git commit -m a # b \\\nid":  policy.Ask,
		"git commit -m \"$\\\n(id)\"": policy.Ask,

		"git commit -m 'Fix (a)' --amend":                           policy.Ask,
		"git commit -F - <<EOF\n$(id)\nEOF":                         policy.Ask,
		"git commit -m \"$(cat <<EOF\n`id`\nEOF\n)\"":               policy.Ask,
		"git commit -m \"$(cat <<'EOF' secrets\na\nEOF\n)\"":        policy.Ask,
		"git commit -m \"$(cat <<'EOF' | sh\nid\nEOF\n)\"":          policy.Ask,
		"git commit -m \"$(cat <<'EOF' >out\na\nEOF\n)\"":           policy.Ask,
		"git commit -m \"$(cat <<'EOF'\na\nEOF\nid\n)\"":            policy.Ask,
		"git commit -m \"$(cat <<'EOF'\nEOF)\"; id; \"\nEOF\n)\"":   policy.Ask,
		"git commit -m \"$(cat <<'EOF'\n'(' ) $(id)\nEOF\n)\"":      policy.Ask,
		"git commit -m \"$(cat <<'EOF'\na\nEOF\n)$HOME\"":           policy.Ask,
		"git commit -F - <<'EOF'\na\nEOF\nid":                       policy.Ask,
		"git commit -F - <<'EOF' >out\na\nEOF":                      policy.Ask,
		"git commit -m 'a (b)' &":                                   policy.Ask,
		"git commit -m 'a (b)' && git push":                         policy.Ask,
		"GIT_EDITOR='a;b' git commit -m 'a (b)'":                    policy.Ask,
		"git -c core.pager='a;b' commit -m 'a (b)'":                 policy.Ask,
		"git rebase -m 'a;b'":                                       policy.Ask,
		"git commit -m -m 'a' \"$(cat <<'EOF'\n--exec\nEOF\n)\"":    policy.Ask,
		"git commit --author -m \"$(cat <<'EOF'\n--amend\nEOF\n)\"": policy.Ask,
		"bash -s <<'EOF'\nid\nEOF":                                  policy.Ask,
		"gh pr merge --body 'a (b)'":                                policy.Ask,
		"git commit -m \"$(cat <<'EOF'\na\nEOF\n)\" && rm -r build": policy.Deny,
	} {
		if got := rules.Decide(agent.Permission{Effect: agent.Command, Command: line}); got != want {
			t.Errorf("%q: got %d, want %d", line, got, want)
		}
	}
}
