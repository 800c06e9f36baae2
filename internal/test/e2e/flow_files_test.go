package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"errand/internal/client"
)

func TestFlowFilesFromTheCommandLine(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the flow needs a POSIX shell")
	}
	f := newFixture(t, "")
	f.write("notes.txt", "quiet")
	f.write("work/.keep", "")
	f.write("plain.yaml", "steps: [{id: one, set: 1}]")
	f.write("shout.yaml", `steps:
  - {id: loud, run: 'tr a-z A-Z <"$IN" >loud.txt', env: {IN: "{{ files[0].path }}"}, dir: work, keep: loud.txt, sandbox: {network: all}}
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
