package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
)

func TestFlowFilesFromTheCommandLine(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the flow needs a POSIX shell")
	}
	f := newFixture(t, "")
	f.write("notes.txt", "quiet")
	f.write("plain.yaml", "steps: [{id: one, set: 1}]")
	f.write("shout.yaml", `steps:
  - {id: loud, run: 'tr a-z A-Z <"$IN" >loud.txt', env: {IN: "{{ files[0].path }}"}, keep: loud.txt, sandbox: {network: all}}
  - {id: count, run: [cat, "{{ steps.loud.files[0].path }}"]}
  - {id: tell, send: Here it is, attach: "{{ steps.loud.files }}"}
output: "{{ steps.count.output }}"`)
	r := runJSON[client.Run](f, 0, "run", "shout.yaml", "--file", "notes.txt")
	wantEqual(t, "the output", string(r.Output), `"QUIET"`)
	wantEqual(t, "the kept files", toJSON(r.Kept), toJSON([]client.KeptFile{{Number: 2, Name: "loud.txt", MediaType: "text/plain", Size: 5, Step: "loud", Sent: true}}))
	for _, name := range []string{"loud.txt", "loud-2.txt"} {
		f.run(0, "files", r.ID, "--save", "out")
		saved, _ := os.ReadFile(filepath.Join(f.dir, "out", name))
		wantEqual(t, name, string(saved), "QUIET")
	}
	_, refusal := f.run(2, "run", "plain.yaml", "--file", "notes.txt")
	wantContains(t, refusal, "takes no files")
}

func TestFlowKeepsAFileFromItsCheckout(t *testing.T) {
	t.Parallel()
	f := newRepository(t, "projects: {shop: {repo: .}}\n")
	f.write("notes.txt", "quiet")
	f.write("copy.yaml", `{project: shop, steps: [{id: copy, run: [cp, "{{ files[0].path }}", copy.txt], keep: "*.txt"}]}`)
	r := runJSON[client.Run](f, 0, "run", "copy.yaml", "--file", "notes.txt")
	wantEqual(t, "the kept files", toJSON(r.Kept), toJSON([]client.KeptFile{{Number: 2, Name: "copy.txt", MediaType: "text/plain", Size: 5, Step: "copy"}}))
}

func TestARunKeepsNoFileOfAnotherRun(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the flow needs a POSIX shell")
	}
	f := newFixture(t, botConfig(`{kind: command, dir: agent, effects: [read, write, command], command: [sh, -c, 'mkdir -p out; echo 1 >"out/$(cat).png"']}`))
	f.write("out/old.png", "1")
	f.write("agent/out/old.png", "1")
	srv := f.serve()
	start := func(name string) (id string, gate trace.Event) {
		id = srv.startDraft(`steps:
  - {id: plot, run: "mkdir -p out; echo 1 >out/` + name + `.png"}
  - {id: gate, approve: "Go on?"}
  - {id: draw, agent: bot, prompt: more-` + name + `, keep: "out/*.png"}
  - {id: again, run: [pwd], dir: out, keep: "*.png"}`)
		return id, srv.awaitQuestion(id, 1)
	}
	ann, annsGate := start("ann")
	bob, bobsGate := start("bob")
	srv.kill()
	srv = f.serve()
	srv.answer(annsGate, "allow")
	srv.answer(bobsGate, "allow")
	for name, id := range map[string]string{"ann": ann, "bob": bob} {
		folder := filepath.Dir(srv.awaitReply(id))
		var kept []string
		for _, file := range srv.awaitSettled(id).Kept {
			kept = append(kept, file.Name)
		}
		own := []string{name + ".png", "more-" + name + ".png"}
		wantEqual(t, "the files that both steps have kept", toJSON(kept), toJSON(append(own, own...)))
		pollUntil(t, "the run's folder is gone", func() bool { _, err := os.Stat(folder); return os.IsNotExist(err) })
	}
	for _, keys := range []string{"run: [pwd], dir: out", "run: [cat, out/old.png]"} {
		wantContains(t, srv.awaitSettled(srv.startDraft(`steps: [{id: a, keep: "*.png", `+keys+`}]`)).Error, "run's own folder")
	}
}
