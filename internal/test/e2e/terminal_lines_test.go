package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// chatByLines runs `errand chat` with no terminal, and expects an exit code.
func chatByLines(s *site, code int, input string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	cmd := exec.Command(binary, append([]string{"chat"}, args...)...)
	cmd.Stdin = strings.NewReader(input)
	p := s.launch(cmd)
	if got := p.wait(); got != code {
		s.t.Fatalf("errand chat %v: exit %d, want %d\n%s%s", args, got, code, p.stdout, p.stderr)
	}
	return p.stdout.String(), p.stderr.String()
}

func TestChatWithNoTerminal(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry("")))
	stdout, stderr := chatByLines(s, 0, "@@say \"**a**\\x1b[2J\"\r\n\n@@ask edit path=a.txt\n/deny\n/agent echo\nlast")
	wantEqual(t, "stdout", stdout, "**a**␛[2J\nDenied.\nreject_once\n`echo` answers here.\nlast\n")
	contains(t, stderr, "? edit a.txt", "/allow or /deny")

	stdout, stderr = chatByLines(s, 1, "@@error boom\n@@say on\n", "--json")
	contains(t, stdout, `"status": "failed"`, `"output": "on"`)
	contains(t, stderr, "boom")

	_, stderr = chatByLines(s, 2, "", "--agent", "nobody")
	contains(t, stderr, "nobody")
	_, stderr = chatByLines(s, 2, strings.Repeat("x", 2<<20))
	contains(t, stderr, "over the limit")
}

func TestChatWithAServerElsewhere(t *testing.T) {
	t.Parallel()
	srv, s := newSite(t, "agents: {far: {kind: echo}}").serve(), newSite(t, "")
	s.write("token", token+"\n")
	stdout, _ := chatByLines(s, 0, "hello\n", "--url", srv.url, "--token-file", "token", "--agent", "far")
	wantEqual(t, "stdout", stdout, "hello\n")

	_, stderr := chatByLines(s, 2, "", "--url", srv.url)
	contains(t, stderr, "ERRAND_TOKEN", "--token-file")
	_, stderr = chatByLines(s, 2, "", "--url", strings.Replace(srv.url, "//", "//me:"+token+"@", 1))
	wantNone(t, stderr, token)
	s.env = append(s.env, "ERRAND_TOKEN=wrong")
	_, stderr = chatByLines(s, 1, "", "--url", srv.url)
	contains(t, stderr, "token")
	s.env = append(s.env, "ERRAND_TOKEN="+token)
	stdout, _ = chatByLines(s, 0, "/agent\n", "--url", srv.url)
	contains(t, stdout, "`far` answers here")
}

func TestAskRunAndShowPassOnNoEscapes(t *testing.T) {
	t.Parallel()
	const hostile, shown = "a\x1b]0;pwned\a\u009b2J", "a␛]0;pwned␇\ufffd2J"
	s := newSite(t, "")
	srv := s.serve()
	s.write("draft.yaml", `steps: [{id: say, agent: echo, prompt: "{{ input.text }}"}]`+"\ninputs: {type: object, properties: {text: {type: string}}}")
	asked, _ := s.errand(0, "ask", hostile)
	ran, _ := s.errand(0, "run", "draft.yaml", "--input", "text="+hostile)
	runs, err := srv.api.Runs(t.Context(), "", "", 1)
	check(t, err)
	timeline, _ := s.errand(0, "show", runs.Items[0].ID)
	for _, output := range []string{asked, ran, timeline} {
		contains(t, output, shown)
		wantNone(t, output, "\x1b", "\a", "\u009b")
	}
}
