package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
)

// expectFaults checks that err has exactly the wanted faults. Each is written as "LINE:COLUMN part of the
// message".
func expectFaults(t *testing.T, input string, err error, want ...string) {
	t.Helper()
	faults, _ := errors.AsType[yamlfile.Faults](err)
	if len(faults) != len(want) || strings.Contains(faults.Error(), "hunter2") {
		t.Errorf("%q: got\n%v\nwant %q and no secret", input, err, want)
		return
	}
	for i, f := range faults {
		if at, part, _ := strings.Cut(want[i], " "); fmt.Sprintf("%d:%d", f.Line, f.Column) != at || !strings.Contains(f.Problem, part) {
			t.Errorf("%q: got %v, want %s", input, f, want[i])
		}
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	const agent, channel = "agents:\n a:\n  kind: program\n", "channels:\n c:\n  kind: bot\n"
	const validAgent, validChannel = agent + "  command: x\n", channel + "  token: 1:x\n"
	for _, c := range [][]string{
		{"lisen: 1\nlanguage: fr\ncolour: red\nlanguage: en",
			`1:1 did you mean "listen"?`, "2:11 choose from en, zh", "3:1 choose from agents, approvers, audit_retention, browser", "4:1 already on line 2"},
		{"- a", "1:1 not a list"},
		{"hosts: [ok.example, 'https://a.example']", "1:8 no scheme, port or path"},
		{"hosts: ['a.example:443']", "1:8 no scheme, port or path"},
		{"listen: 0.0.0.0\nmax_processes: 0", "1:9 HOST:PORT", "2:16 at least 1"},
		{"limits: {files: 10}", "1:17 needs a unit"},
		{"limits: {files: 0GB}", "1:17 more than zero"},
		{"limits: {files: '1,5GB'}", "1:17 a size such as"},
		{"limits: {files: -1GB}", "1:17 a size such as"},
		{"limits: {files: 9EiB}", "1:17 a size such as"},
		{validAgent + "  agent_commands: [/, '*', plugin install]", "5:20 takes names", "5:23 takes names", "5:28 one item"},
		{"token: hunter2", "1:8 at least 8"},
		{"token: ${T_EMPTY}", "1:8 at least 8"},
		{"token: “hunter22”", "1:8 curly quotes"},
		{"token: ${T_UNSET}${T_SECRT}", "1:8 did you mean ${T_SECRET}?", "1:8 ${T_UNSET} is not set"},
		{"token: ${T_X:-hunter22}", "1:8 no default"},
		{"language: ${T_SECRET}", `1:11 "${T_SECRET}"`},
		{"data: ~", "1:7 home directory"},
		{`data: "C:\temp"`, "1:7 single quotes"},
		{"agents: [a]", "1:9 not a list"},
		{"agents:\n a:\n  kind：echo", "3:3 full-width"},
		{"agents:\n a:\n a/b: {kind: echo}", `2:2 needs the key "kind"; choose from echo, program`, "3:2 letters, digits"},
		{"agents:\n a: {kind: progam, command: x, timeout: 30}", `2:12 did you mean "program"?`, "2:41 needs a unit"},
		{agent, `2:2 agent "a" needs the key "command"`},
		{agent + "  comand: x", `4:3 did you mean "command"?`},
		{agent + "  command: []", "4:12 must not be empty"},
		{agent + "  command: a | b", "4:12 shell operator"},
		{agent + "  command: a 'b", "4:12 never closed"},
		{agent + "  command: KEY=hunter22 a", `4:12 under "env"`},
		{validAgent + "  mode: sharde", `5:9 did you mean "shared"?`},
		{validAgent + "  env: [KEY=hunter22]", "5:8 not a list"},
		{validAgent + "  effects: [read, wirte]\n  max_turns: many\n  enabled: maybe",
			`5:19 did you mean "write"?`, "6:14 whole number", "7:12 true or false"},
		{validAgent + "  dir: x/{{ sender }}\n  timeout: 0s", "5:8 {{ conversation }}", "6:12 longer than zero"},
		{"agents:\n a: {kind: program, command: &c '${T_EMPTY}', enabled: no}\n b: {kind: program, command: *c}", "2:33 is empty"},
		{channel, `2:2 needs the key "token"`},
		{validChannel + "  busy: wait\n  daily_turns: -1\n  idle_reset: 12", "5:9 choose from interrupt, merge, queue, steer", "6:16 negative", "7:15 needs a unit"},
		{channel + "  token: ${T_EMPTY}", "4:10 but ${T_EMPTY} is"},
		{channel + "  token: ${T_UNSET}", "4:10 not set"},
		{channel + "  token: hunter22\n  url: ftp://u:hunter23@h\n  pace: {burst: -1}",
			"4:10 [secret] has no colon", "5:8 starts with https://", "6:17 pace.burst: must not"},
		{channel + "  token: 1:needs-url", `2:2 channel "c": url: is needed`},
		{validChannel + "  allow: [1，2, '']", "5:11 ordinary commas", "5:16 empty"},
		{validChannel + "  allow: ann, bob", "5:10 in brackets"},
		{validChannel + "  placeholder: " + strings.Repeat("长", config.MaxPlaceholderLength+1), "5:16 200 characters"},
		{validChannel + "  agent: ecko", `5:10 did you mean "echo"?`},
		{validChannel + "agents: {a: {kind: echo}, b: {kind: echo}}", "2:2 choose from a, b"},
		{validChannel + "agents: {a: {kind: echo, enabled: no}}", "2:2 disabled"},
		{validChannel + "  agent: a\nagents: {a: {kind: echo, enabled: no}}", "5:10 disabled"},
	} {
		_, err := load(t, c[0], "T_EMPTY=\nT_SECRET=hunter22")
		expectFaults(t, c[0], err, c[1:]...)
	}
}

func TestDotEnvAndConfigFaultsAreReportedTogether(t *testing.T) {
	t.Parallel()
	_, err := load(t, "token: ${T_GOOD}\nlisen: 1", "T_GOOD=long-enough\nhunter22")
	expectFaults(t, "", err, "2:1 NAME=value", "2:1 listen")
	if !strings.Contains(err.Error(), ".env:2:1: ") || !strings.Contains(err.Error(), "errand.yaml:2:1: ") {
		t.Errorf("want both files named in\n%v", err)
	}
}
