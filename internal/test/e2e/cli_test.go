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
	f := newFixture(t, botConfig(acpEntry("")))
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
		stdout, stderr := f.run(c.code, c.args...)
		wantEqual(t, "stdout of "+strings.Join(c.args, " "), stdout, c.stdout)
		wantContains(t, stderr, c.stderr)
	}
}

func TestJSONResults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, botConfig(acpEntry("")))
	good := runJSON[client.Run](f, 0, "ask", "@@tool look found @@say hello")
	wantEqual(t, "a success", good.Status+" "+string(good.Output), `succeeded "hello"`)
	bad := runJSON[client.Run](f, 1, "ask", "@@error broke")
	wantContains(t, bad.Status+" "+bad.Error, "failed ", "broke")

	wantEqual(t, "show", toJSON(runJSON[client.Run](f, 0, "show", good.ID)), toJSON(good))
	if failed := runJSON[client.Page[client.Run]](f, 0, "runs", "--status", "failed").Items; len(failed) != 1 || failed[0].ID != bad.ID {
		t.Errorf("the failed runs are %+v", failed)
	}
	wantEqual(t, "serving", runJSON[client.Status](f, 0, "status").Serving, false)
	wantContains(t, runJSON[struct{ Go string }](f, 0, "version").Go, "go1.")
	wantContains(t, runJSON[struct{ Error string }](f, 1, "show", "none").Error, "no run")
}

func TestCommandsWorkWithoutAConfig(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	check(t, os.Remove(filepath.Join(f.dir, "errand.yaml")))
	answer, _ := f.run(0, "ask", "--agent", "echo", "hello")
	wantEqual(t, "with no config", answer, "hello\n")
	f.run(0, "init")
	wantEqual(t, "runs from before init", len(runJSON[client.Page[client.Run]](f, 0, "runs").Items), 1)
}

func TestConfigFaults(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("errand.yaml", "lisen: 8700\nagents:\n  bot:\n    kind: echo\n    timeout: 5\ntoken: ${UNSET}\n")
	_, stderr := f.run(2, "serve")
	wantContains(t, stderr, `errand.yaml:1:1: unknown key "lisen"`, `did you mean "listen"`, "errand.yaml:5:14: ", "errand.yaml:6:8: ${UNSET}")
	wantEqual(t, "faults in JSON", len(runJSON[struct{ Faults []client.Fault }](f, 2, "status").Faults), 3)
}

func TestDirectoryLock(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	_, stderr := f.run(1, "serve")
	wantContains(t, stderr, "already serving")
	wantEqual(t, "the server that commands reach", runJSON[client.Status](f, 0, "status").URL, srv.url)

	srv.kill()
	wantEqual(t, "serving after a kill", runJSON[client.Status](f, 0, "status").Serving, false)
}

func TestTwoCommandsWithNoServer(t *testing.T) {
	t.Parallel()
	gate := acptest.NewGate(t)
	f := newFixture(t, botConfig(acpEntry("")))
	owner := f.start("ask", gate.Directive("")+" @@say owner")
	first := gate.Wait()
	guest := f.start("ask", gate.Directive("")+" @@say guest")
	second := gate.Wait()

	first.Pass()
	owner.awaitOutput(owner.stderr, "Waiting for another command")
	second.Pass()
	for answer, p := range map[string]*process{"owner\n": owner, "guest\n": guest} {
		wantEqual(t, "exit code", p.wait(), 0)
		wantEqual(t, "stdout", p.stdout.String(), answer)
	}

	var processes []*process
	for i := range 4 {
		processes = append(processes, f.start("ask", "--agent", "echo", strconv.Itoa(i)))
	}
	for i, p := range processes {
		wantEqual(t, "exit code", p.wait(), 0)
		wantEqual(t, "stdout", p.stdout.String(), strconv.Itoa(i)+"\n")
	}
}

func TestTerminalEscapesAreHarmless(t *testing.T) {
	t.Parallel()
	const escapes = "\x1b[2J\x1b]0;title\a\u009b1m\rover\b\u202evisible"
	quoted := strconv.Quote(escapes)
	f := newFixture(t, botConfig(acpEntry("")))
	r := runJSON[client.Run](f, 0, "ask", escapes+"\n@@think "+quoted+" @@fail "+quoted+" "+quoted+" @@say "+quoted)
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
		stdout, stderr := f.run(c.code, c.args...)
		wantContains(t, stdout, "visible")
		wantAbsent(t, stdout+stderr, "\x1b", "\a", "\u009b", "\r", "\b", "\u202e")
	}
}
