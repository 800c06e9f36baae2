package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// runChatLines runs `errand chat` with no terminal, and checks the exit code.
func runChatLines(f *fixture, code int, input string, args ...string) (stdout, stderr string) {
	f.t.Helper()
	cmd := exec.Command(binary, append([]string{"chat"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	p := f.startCommand(cmd)
	if got := p.wait(); got != code {
		f.t.Fatalf("errand chat %v: exit %d, want %d\n%s%s", args, got, code, p.stdout, p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

func TestChatWithNoTerminal(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("")))
	stdout, stderr := runChatLines(f, 0, "@@say \"**a**\\x1b[2J\"\r\n\n@@ask edit path=a.txt\n/deny\n/agent echo\nlast")
	wantEqual(t, "stdout", stdout, "**a**␛[2J\nDenied.\nreject_once\n`echo` answers here.\nlast\n")
	wantContains(t, stderr, "? edit a.txt", "/allow or /deny")

	stdout, stderr = runChatLines(f, 1, "@@error boom\n@@say on\n", "--json")
	wantContains(t, stdout, `"status": "failed"`, `"output": "on"`)
	wantContains(t, stderr, "boom")

	_, stderr = runChatLines(f, 2, "", "--agent", "nobody")
	wantContains(t, stderr, "nobody")
	_, stderr = runChatLines(f, 2, strings.Repeat("x", 2<<20))
	wantContains(t, stderr, "over the limit")
}

func TestChatWithARemoteServer(t *testing.T) {
	t.Parallel()
	srv, f := newFixture(t, "agents: {far: {kind: echo}}").serve(), newFixture(t, "")
	f.write("token", token+"\n")
	stdout, _ := runChatLines(f, 0, "hello\n", "--url", srv.url, "--token-file", "token", "--agent", "far")
	wantEqual(t, "stdout", stdout, "hello\n")

	_, stderr := runChatLines(f, 2, "", "--url", srv.url)
	wantContains(t, stderr, "ERRAND_TOKEN", "--token-file")
	_, stderr = runChatLines(f, 2, "", "--url", strings.Replace(srv.url, "//", "//me:"+token+"@", 1))
	wantAbsent(t, stderr, token)
	f.env = append(f.env, "ERRAND_TOKEN=wrong")
	_, stderr = runChatLines(f, 1, "", "--url", srv.url)
	wantContains(t, stderr, "token")
	f.env = append(f.env, "ERRAND_TOKEN="+token)
	stdout, _ = runChatLines(f, 0, "/agent\n", "--url", srv.url)
	wantContains(t, stdout, "`far` answers here")
}

func TestAskRunAndShowPrintNoEscapeSequences(t *testing.T) {
	t.Parallel()
	const hostile, shown = "a\x1b]0;pwned\a\u009b2J", "a␛]0;pwned␇\ufffd2J"
	f := newFixture(t, "")
	srv := f.serve()
	f.write("draft.yaml", `steps: [{id: say, agent: echo, prompt: "{{ input.text }}"}]`+"\ninputs: {type: object, properties: {text: {type: string}}}")
	asked, _ := f.run(0, "ask", hostile)
	ran, _ := f.run(0, "run", "draft.yaml", "--input", "text="+hostile)
	runs, err := srv.api.Runs(t.Context(), "", "", 1)
	check(t, err)
	timeline, _ := f.run(0, "show", runs.Items[0].ID)
	for _, output := range []string{asked, ran, timeline} {
		wantContains(t, output, shown)
		wantAbsent(t, output, "\x1b", "\a", "\u009b")
	}
}
