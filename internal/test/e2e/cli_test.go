package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
)

func TestExitCodes(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry("")))
	for _, c := range []struct {
		args           []string
		code           int
		stdout, stderr string
	}{
		{[]string{"ask", "@@say hel lo"}, 0, "hello\n", ""},
		{[]string{"ask", "@@error broke"}, 1, "", "broke"},
		{[]string{"ask", "@@stop max_tokens"}, 1, "", "failed"},
		{[]string{"ask", "@@crash farewell"}, 1, "", "farewell"},
		{[]string{"show", "none"}, 1, "", "no run"},
		{[]string{"init"}, 1, "", "already there"},
		{[]string{"ask"}, 2, "", "Usage:"},
		{[]string{"ask", "--agent", "bott", "hi"}, 2, "", `"bot"`},
		{[]string{"runs", "--wrong"}, 2, "", "--wrong"},
		{[]string{"resolve", "none"}, 2, "", "retry"},
		{[]string{"sevre"}, 2, "", "serve"},
		{[]string{"status", "--config", "absent.yaml"}, 2, "", "absent.yaml"},
	} {
		stdout, stderr := s.errand(c.code, c.args...)
		wantEqual(t, "stdout of "+strings.Join(c.args, " "), stdout, c.stdout)
		contains(t, stderr, c.stderr)
	}
}

func TestJSONResults(t *testing.T) {
	t.Parallel()
	s := newSite(t, oneAgent(acpEntry("")))
	good := jsonOf[client.Run](s, 0, "ask", "@@tool look found @@say hello")
	wantEqual(t, "a success", good.Status+" "+string(good.Output), `succeeded "hello"`)
	bad := jsonOf[client.Run](s, 1, "ask", "@@error broke")
	contains(t, bad.Status+" "+bad.Error, "failed ", "broke")

	wantEqual(t, "show", inline(jsonOf[client.Run](s, 0, "show", good.ID)), inline(good))
	if failed := jsonOf[client.Page[client.Run]](s, 0, "runs", "--status", "failed").Items; len(failed) != 1 || failed[0].ID != bad.ID {
		t.Errorf("the failed runs are %+v", failed)
	}
	wantEqual(t, "serving", jsonOf[client.Status](s, 0, "status").Serving, false)
	contains(t, jsonOf[struct{ Go string }](s, 0, "version").Go, "go1.")
	contains(t, jsonOf[struct{ Error string }](s, 1, "show", "none").Error, "no run")
}

func TestFirstUse(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	check(t, os.Remove(filepath.Join(s.dir, "errand.yaml")))
	answer, _ := s.errand(0, "ask", "--agent", "echo", "hello")
	wantEqual(t, "with no config", answer, "hello\n")
	s.errand(0, "init")
	wantEqual(t, "runs from before init", len(jsonOf[client.Page[client.Run]](s, 0, "runs").Items), 1)
}

func TestConfigFaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.write("errand.yaml", "lisen: 8700\nagents:\n  bot:\n    kind: echo\n    timeout: 5\ntoken: ${UNSET}\n")
	_, stderr := s.errand(2, "serve")
	contains(t, stderr, `errand.yaml:1:1: unknown key "lisen"`, `did you mean "listen"`, "errand.yaml:5:14: ", "errand.yaml:6:8: ${UNSET}")
	wantEqual(t, "faults in JSON", len(jsonOf[struct{ Faults []client.Fault }](s, 2, "status").Faults), 3)
}

func TestDirectoryLock(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	srv := s.serve()
	_, stderr := s.errand(1, "serve")
	contains(t, stderr, "already serving")
	wantEqual(t, "the server that commands reach", jsonOf[client.Status](s, 0, "status").URL, srv.url)

	srv.kill()
	wantEqual(t, "serving after a kill", jsonOf[client.Status](s, 0, "status").Serving, false)
}

func TestTwoCommandsWithNoServer(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	s := newSite(t, oneAgent(acpEntry("")))
	owner := s.start("ask", gate.Directive("")+" @@say owner")
	first := gate.Wait()
	guest := s.start("ask", gate.Directive("")+" @@say guest")
	second := gate.Wait()

	first.Pass()
	owner.await(owner.stderr, "Waiting for another command")
	second.Pass()
	for answer, p := range map[string]*process{"owner\n": owner, "guest\n": guest} {
		wantEqual(t, "exit code", p.wait(), 0)
		wantEqual(t, "stdout", p.stdout.String(), answer)
	}

	var crowd []*process
	for i := range 4 {
		crowd = append(crowd, s.start("ask", "--agent", "echo", strconv.Itoa(i)))
	}
	for i, p := range crowd {
		wantEqual(t, "exit code", p.wait(), 0)
		wantEqual(t, "stdout", p.stdout.String(), strconv.Itoa(i)+"\n")
	}
}

func TestTerminalEscapesAreHarmless(t *testing.T) {
	t.Parallel()
	const escapes = "\x1b[2J\x1b]0;title\a\u009b1m\rover\b\u202evisible"
	quoted := strconv.Quote(escapes)
	s := newSite(t, oneAgent(acpEntry("")))
	r := jsonOf[client.Run](s, 0, "ask", escapes+"\n@@think "+quoted+" @@fail "+quoted+" "+quoted+" @@say "+quoted)
	var answer string
	check(t, json.Unmarshal(r.Output, &answer))
	wantEqual(t, "the answer in JSON", answer, escapes)

	for _, c := range []struct {
		code int
		args []string
	}{
		{1, []string{"ask", "@@say " + quoted + " @@fail " + quoted + " " + quoted + " @@error " + quoted}},
		{0, []string{"show", r.ID}},
		{0, []string{"runs"}},
	} {
		stdout, stderr := s.errand(c.code, c.args...)
		contains(t, stdout, "visible")
		wantNone(t, stdout+stderr, "\x1b", "\a", "\u009b", "\r", "\b", "\u202e")
	}
}
