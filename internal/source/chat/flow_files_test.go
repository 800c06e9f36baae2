package chat_test

import (
	"testing"
	"time"
)

func TestFlowReadsAndReturnsFiles(t *testing.T) {
	withFixture(t, teamKeys+", offers: [review]", func(f *fixture) {
		f.write("out/plot.txt", "dots")
		f.write("out/.hidden.txt", "private")
		f.write("out/empty.txt", "")
		f.publish("review", `steps:
  - {id: look, agent: main, prompt: read, attach: "{{ files }}", keep: "out/*.txt"}
  - {id: gate, approve: "{{ files[0].name }} has {{ files[0].size }} bytes. Go on?"}
  - {id: again, agent: main, prompt: "read {{ steps.look.files[0].path }}"}
  - {id: tell, send: "{{ steps.look.output }}; {{ steps.again.output }}", attach: ["{{ steps.look.files }}", "{{ files[0] }}"]}`)
		f.say(bob, "/run review").has("the run came with no file")
		f.post(post{User: ann, Text: "/run review", File: textFile("a.txt")}).has("a.txt has 6 bytes")
		f.write("out/plot.txt", "changed")
		origins, messages, err := f.store.Runs.FilesInUse()
		if err != nil || len(origins) != 1 || len(messages) != 2 {
			t.Errorf("the files in use are %+v, %v", messages, err)
		}
		f.crash()
		f.say(ann, "/allow").has(`a.txt (text/plain): "a note"`, `it (): "dots"`, "file plot.txt: dots", "file a.txt: a note").lacks("private")
	})
}

func TestFlowSendsOnlyItsOwnFiles(t *testing.T) {
	withFixture(t, teamKeys+", offers: [steal, hoard]", func(f *fixture) {
		private := f.write(".env", "KEY=private")
		f.publish("steal", `steps: [{id: tell, send: Here, attach: "{{ {path: input.text} }}"}]`)
		f.say(ann, "/run steal "+private).has("not one of this run's files").lacks("Here", "KEY=")
		f.publish("hoard", `steps: [{id: look, agent: main, prompt: hello, keep: "{{ input.text }}"}]`)
		for path, reason := range map[string]string{
			".env": "not among the files", "../x": "not among the files", "gone.txt": "no such file",
			"../*.txt": "outside the step's folder", "out/**/*.txt": "not supported", "[a": "syntax error",
		} {
			f.say(ann, "/run hoard "+path).has("keep", reason)
		}
		advance(time.Minute)
	})
}
