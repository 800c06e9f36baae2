package e2e

import (
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/client"
)

func TestDraftsAndVersions(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	publish := func(name, source, want string) {
		t.Helper()
		f.write("flows/"+name+".yaml", source)
		stdout, _ := f.run(0, "flow", "publish", "flows/"+name+".yaml")
		wantContains(t, stdout, want)
	}
	gives := func(flow, want string) client.Run {
		t.Helper()
		r := runJSON[client.Run](f, 0, "run", flow)
		wantOutput(t, r, toJSON(want))
		return r
	}
	const outer = "description: Greets.\nsteps: [{id: call, use: word}]"

	f.write("flows/word.yaml", "steps: [{id: say, set: one}]")
	_, refusal := f.run(1, "run", "word")
	wantContains(t, refusal, "errand flow publish", "flows/word.yaml")
	publish("word", f.read("flows/word.yaml"), "Published word@1")
	publish("word", f.read("flows/word.yaml"), "word@1 already")
	publish("outer", outer, "Published outer@1")
	waiting := srv.startDraft("steps: [{id: gate, approve: Go on}, {id: call, use: word}]")

	f.write("flows/word.yaml", "steps: [{id: say, set: two}]")
	gives("word", "one")
	wantEqual(t, "a draft's version", gives("flows/word.yaml", "two").Version, 0)
	publish("word", f.read("flows/word.yaml"), "Published word@2")
	past := gives("word", "two")
	gives("word@1", "one")
	gives("outer", "one")
	publish("outer", outer, "Published outer@2")
	listed, _ := f.run(0, "flow", "list")
	wantEqual(t, "the library", listed, "outer@2 (1 step)  Greets.\nword@2 (1 step)\n")

	f.run(0, "flow", "remove", "word")
	f.run(1, "run", "word@1")
	wantEqual(t, "flows left", len(runJSON[client.Page[client.Flow]](f, 0, "flow", "list").Items), 1)
	srv.kill() // After a restart, everything must come from the database.

	srv = f.serve()
	gives("outer", "two")
	wantOutput(t, runJSON[client.Run](f, 0, "show", past.ID), `"two"`)
	srv.answer(srv.awaitQuestion(waiting, 1), "allow")
	wantOutput(t, srv.awaitSettled(waiting), `"one"`)
	publish("word", "steps: [{id: say, set: three}]", "Published word@3")
}

func TestFlowFileEncodingsAndLineEndings(t *testing.T) {
	t.Parallel()
	const good = "steps:\n  - id: say\n    run: |\n      echo 你好\n      echo 世界\n"
	const faulty = `steps:
  - {id: say, description: 你好, agent: ecko, prompt: hi}
  - id: say
    set: "{{ steps.later.output }}"
  - id: later
    run: echo {{ input }}
    retyr: 2
`
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	f := newFixture(t, "")
	f.serve()
	for name, save := range map[string]func(string) string{
		"plain": func(text string) string { return text },
		"crlf":  func(text string) string { return "\uFEFF" + crlf(text) },
		"utf16": func(text string) string {
			var saved []byte
			for _, unit := range utf16.Encode([]rune("\uFEFF" + crlf(text))) {
				saved = append(saved, byte(unit), byte(unit>>8))
			}
			return string(saved)
		},
	} {
		wantOutput(t, f.runDraft(0, save(good)), `"你好\n世界"`)
		f.write("bad.yaml", save(faulty))
		_, faults := f.run(2, "flow", "check", "bad.yaml")
		var places []string
		for fault := range strings.Lines(faults) {
			places = append(places, strings.Fields(fault)[0])
		}
		wantEqual(t, name, strings.Join(places, " "), "bad.yaml:2:39: bad.yaml:3:9: bad.yaml:4:14: bad.yaml:6:15: bad.yaml:7:5:")
	}

	f.run(0, "flow", "check", "draft.yaml")
	f.run(2, "flow", "check", "missing.yaml")
	for source, message := range map[string]string{
		"steps:\n\t- id: a\n":                       "tab",
		"steps:\n  - id: a\n    set: {{ 1 }}\n":     "quote",
		good + strings.Repeat("# padding\n", 1<<17): "limit",
	} {
		f.write("bad.yaml", source)
		_, faults := f.run(2, "flow", "publish", "bad.yaml")
		wantContains(t, faults, "bad.yaml:", message)
	}
}
