package config_test

import (
	"errors"
	"strings"
	"testing"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// expectOneFault checks that a config has exactly one fault, and that its message contains want.
func expectOneFault(t *testing.T, text, want string) {
	t.Helper()
	_, err := load(t, text, "T_LIST=sudo *, rm *\nT_NAMES=[ann]\nT_EMPTY=")
	if faults, _ := errors.AsType[yamlfile.Faults](err); len(faults) != 1 || !strings.Contains(faults[0].Problem, want) {
		t.Errorf("%q: got %v, want one fault with %q", text, err, want)
	}
}

const commandRulesPrefix = "agents:\n a:\n  kind: echo\n  commands:\n   "

func TestMistypedPatternListsAreRefused(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		"sudo *, rm *", "sudo *,rm *", "sudo *，rm *", "sudo *、rm *", "sudo *; rm *", "sudo *；rm *", "sudo * | rm *", "sudo * rm *",
		"git push, git reset", `"git push, git reset"`, "sudo,rm", "${T_LIST}", `["${T_LIST}"]`,
		"[sudo *，rm *]", "[git push、git reset]", "[sudo *; rm *]", "[ls, sudo *; rm *]", `["sudo *"，"rm *"]`,
		`["sudo *, rm *"]`, `["*sudo*，*rm*"]`, `["sudo, rm"]`, `"[sudo *]"`, "【sudo *】", "［sudo *］", "(sudo *)",
		"\n    - sudo *, rm *", "\n    - sudo *,", "\n    git push\n    git reset", "\n    -sudo *", "|\n    git push\n    git reset", ">\n    git push\n    git reset",
		"\n    - git push\n      - git reset", "[git push\n    git reset]",
	} {
		for _, key := range []string{"deny", "ask", "allow"} {
			expectOneFault(t, commandRulesPrefix+key+": "+value, "comma")
		}
	}
}

func TestPatternsThatMatchNothingAreRefused(t *testing.T) {
	t.Parallel()
	for value, want := range map[string]string{
		`[""]`: "empty", "${T_EMPTY}": "empty", `["Bash(rm *)"]`: "program's name", `["rm:*"]`: "program's name", "rm ＊": "full-width",
	} {
		expectOneFault(t, commandRulesPrefix+"deny: "+value, want)
	}
}

func TestPatternsKeepTheirRealCommas(t *testing.T) {
	t.Parallel()
	for value, want := range map[string][]string{
		"sudo *":                           {"sudo *"},
		"|\n    sudo *\n":                  {"sudo *"},
		"[sudo *,rm *, git * push *]":      {"sudo *", "rm *", "git * push *"},
		"[sudo *,\n    rm *\n    ]":        {"sudo *", "rm *"},
		`["chmod u+x,g+x *", "cut -d, *"]`: {"chmod u+x,g+x *", "cut -d, *"},
		"\n    - 'echo 你好，世界'":             {"echo 你好，世界"},
		`["curl * | sh", "*$(*", "*,*"]`:   {"curl * | sh", "*$(*", "*,*"},
	} {
		equal(t, mustLoad(t, commandRulesPrefix+"deny: "+value, "").Agents["a"].Commands, config.CommandRules{Deny: want})
	}
}

func TestMistypedNameListsAreRefused(t *testing.T) {
	t.Parallel()
	const agent, channel = "agents:\n a:\n  kind: echo\n  ", "channels:\n c:\n  kind: bot\n  token: 1:x\n  "
	for _, key := range []string{
		"hosts:", agent + "nodes:", agent + "effects:", agent + "tools:", agent + "agent_commands:", agent + "tool_rules:\n   deny:",
		channel + "allow:", channel + "admins:", channel + "offers:",
	} {
		for _, value := range []string{"a, b", "a b", "a，b", "[a，b]", "[a、b]", "[a; b]", "[a b]", "a|b", "【a】", `"a,b"`, `["a, b"]`, "${T_NAMES}", "\n    a\n    b"} {
			expectOneFault(t, key+" "+value, "comma")
		}
	}
}

func TestMistypedArgumentListsAreRefused(t *testing.T) {
	t.Parallel()
	const agent = "agents:\n a:\n  kind: program\n  "
	for _, line := range []string{"command: x, acp", "command: x，acp", "command: [x，acp]", "command: [x, --a，--b]", "command: 【x acp】"} {
		expectOneFault(t, agent+line, "comma")
	}
	for _, value := range []string{"--mode plan", "--mode, plan", "--a,--b", "--mode，plan", "[--mode，plan]"} {
		expectOneFault(t, agent+"command: x\n  args: "+value, "comma")
	}
	c := mustLoad(t, agent+"command: x --only a,b\n  args: [--say, '你好，世界', a b]", "")
	equal(t, c.Agents["a"].Settings.(*programSettings).Args, []string{"--say", "你好，世界", "a b"})
}

func TestToolRulesThatNameAGroupAreRefused(t *testing.T) {
	t.Parallel()
	const agent = "mcp: {tracker: {command: x}}\nagents:\n a:\n  kind: echo\n  tool_rules:\n   deny: "
	expectOneFault(t, agent+"[browser]", `write "browser_*"`)
	expectOneFault(t, agent+"tracker", `write "tracker_*"`)
	equal(t, mustLoad(t, agent+"[fetch, tracker_*]", "").Agents["a"].ToolRules.Deny, []string{"fetch", "tracker_*"})
}
