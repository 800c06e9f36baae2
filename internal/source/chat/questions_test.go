package chat_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/agent"
	"errand/internal/core/run"
)

func scriptStep(kind string, value any) string {
	text, _ := json.Marshal(value)
	return kind + " " + string(text)
}

func (f *fixture) buttonsOfLast(chat string) (labels []string) {
	for _, button := range f.last(chat).Buttons {
		labels = append(labels, button.Label)
	}
	return labels
}

func TestRequestsCanBeRead(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		existing, hidden := f.write("a.txt", "one\ntwo\n"), f.write(".env", "PASSWORD=hunter2\n")
		for _, test := range []struct {
			request agent.Permission
			want    string
		}{
			{agent.Permission{Title: "db_drop", Command: "drop"}, "permission:\n`db_drop`\n\n```sh\ndrop\n```"},
			{
				agent.Permission{Title: "make all", Effect: agent.Command, Command: "make all", Input: `{"command": "make all", "cwd": "/etc"}`},
				"permission:\n`cwd: /etc`\n\n```sh\nmake all\n```\n\nReply",
			},
			{
				agent.Permission{
					Title: "Edit", Paths: []string{existing}, Edits: []agent.Edit{{Path: existing, Old: "two", New: "2"}},
					Input: `{"old_string": "two", "new_string": "2", "replace_all": true}`,
				},
				"permission:\n`a.txt +1 −1`\n`replace_all: true`\n\n```diff\n@@ -1,2 +1,2 @@\n one\n-two\n+2\n```",
			},
			{
				agent.Permission{Edits: []agent.Edit{{Path: existing, Old: "o", New: "0"}, {Path: hidden, Old: "PASSWORD", New: "KEY"}}},
				"```diff\n--- a.txt\n+++ a.txt\n@@\n-o\n+0\n--- .env\n+++ .env\n@@\n-PASSWORD\n+KEY\n```",
			},
			{agent.Permission{Edits: []agent.Edit{{Path: existing, New: "one\n", Created: true}}}, "@@\n one\n-two\n```"},
			{
				agent.Permission{Edits: []agent.Edit{{Path: hidden, New: "x\n", Created: true}}},
				"`.env +1 −0 (replaces the existing file)`\n\n```diff\n@@\n+x\n```",
			},
			{
				agent.Permission{Edits: []agent.Edit{{Path: filepath.Join(f.workspace, "b.txt"), New: "x\n", Created: true}}, Paths: []string{"/etc/other"}},
				"`b.txt +1 −0 (new file)`\n`path: /etc/other`\n\n```diff\n@@ -0,0 +1 @@\n",
			},
			{
				agent.Permission{Title: "mail", Input: `{"to": "ann", "body": "Hi,\nto: eve", "copies": [1]}`},
				"`mail`\n\n```\nbody:\n  Hi,\n  to: eve\ncopies: [1]\nto: ann\n```",
			},
			{
				agent.Permission{Title: "Approve Plan", Plan: "# Plan\n\n[x]: drop-it\n\n```\nopen"},
				"main has a plan:\n\n# Plan\n\n[x]: drop-it\n\n```\nopen\n```\n\nReply",
			},
		} {
			f.say(ada, "script "+scriptStep("permit", test.request)).has(test.want)
			f.say(ada, "/deny")
		}
	})
}

func TestLongRequestIsASummaryAndAFile(t *testing.T) {
	var lines strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&lines, "line %d\n", i)
	}
	prompt := "script " + scriptStep("permit", agent.Permission{Edits: []agent.Edit{{Path: "big.txt", New: lines.String(), Created: true}}})
	withFixture(t, teamKeys, func(f *fixture) {
		id := f.say(ada, prompt).has("big.txt +4000 −0", "+line 26\n```", "Lines not shown: 3973", "/allow", "file change.diff: ", "+line 3999\n").question()
		if q, err := f.store.Runs.Question(id); err != nil || !strings.HasSuffix(q.Detail, "+line 3999\n") || len(f.Bubbles(ada)) != 2 {
			t.Errorf("%d messages, and %d bytes of detail: %v", len(f.Bubbles(ada)), len(q.Detail), err)
		}
		f.say(ada, "/deny")

		f.files.SetLimit(1)
		f.say(ada, strings.Replace(prompt, "big", "other", 1)).has("+line 3999\n", "/allow").lacks("not shown")
		f.say(ada, "/deny")

		f.say(ada, "script huge").has("was denied", "over 1 MiB").lacks("/allow")
	})
}

func TestReasonOfADenialIsTheNextPrompt(t *testing.T) {
	withFixture(t, teamKeys+", offers: [release]", func(f *fixture) {
		id := f.say(ada, "exec make then rm").question()
		f.say(ada, "/deny "+id[1:]).is(en.NoQuestion)
		f.say(ada, "/deny 0"+id+" why").is(en.NoQuestion)
		f.say(ada, "/deny use the script").has(`heard "Shell" was denied`, "use the script").lacks("asks for permission")
		f.wantStatuses(run.Succeeded)

		f.publish("release", approval)
		f.say(ann, "/run release")
		f.say(ann, "/deny not on a Friday").has("denied by work/ann: not on a Friday")
	})
}

func TestTextBehindAQuestionIsNotQueuedInSilence(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		id := f.say(ada, "exec make").question()
		f.say(ada, "yes please").has(en.WaitsForAnswer, "/allow "+id)
		f.say(ada, "/allow")
		f.chat(ada).has("allowed [true]").has("main#2: yes please")

		f.say(ann, "exec make")
		f.say(ann, "hello?").has(en.WaitsForAnswer).lacks("/allow")
		f.say(bob, "slow")
		f.say(bob, "hello?").lacks(en.WaitsForAnswer)
	})
}

func TestAgentOffersChoices(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		question := agent.Question{Text: "Which one?", Choices: []agent.Choice{
			{Label: "Postgres", Description: "A server"}, {Label: "SQLite"}, {Label: "Whatever the shop already uses"},
		}}
		ask := func() transcript { return f.say(ann, "script "+scriptStep("ask", question)) }
		ask().has("Which one?\n\n1. Postgres: A server\n2. SQLite\n3. Whatever the shop already uses\n\nReply").lacks("own words")
		if got := f.buttonsOfLast(ann); !slices.Equal(got, []string{"Postgres", "SQLite", "3. Whatever the sho…"}) {
			t.Errorf("the buttons are %q", got)
		}
		asked := f.last(ann)
		f.say(ann, "MySQL").has(en.NotAnswered, `"Postgres", "SQLite"`)
		f.say(ann, "1 2").has(en.NotAnswered)
		f.click(ann, ann, asked, "SQLite").has(`got "SQLite"`)

		question.Multiple, question.FreeText = true, true
		for typed, want := range map[string]string{
			"postgres": `"Postgres"`, "2 1": `"SQLite, Postgres"`, "SQLite，3": `"SQLite, Whatever the shop already uses"`,
			"1 more thing": `"1 more thing"`, "/deny": `"", declined true`,
		} {
			ask().has("one or more", "own words")
			f.say(ann, typed).has("got " + want)
		}
	})
}

func TestAskStepOffersItsEnum(t *testing.T) {
	withFixture(t, teamKeys+", offers: [pick]", func(f *fixture) {
		for _, test := range []struct{ schema, button, typed, want string }{
			{schema: "{enum: [staging, production]}", button: "production", want: `"production"`},
			{schema: "{enum: [staging, production]}", typed: "1", want: `"staging"`},
			{schema: "{enum: [3, 1, 2]}", button: "3", want: "3"},
			{schema: "{enum: [3, 1, 2]}", typed: "1", want: "1"},
			{schema: "{enum: ['2', '1']}", button: "2", want: `"2"`},
			{schema: "{type: boolean}", button: "No", want: "false"},
			{schema: "{type: array, items: {enum: [a, b, c, d, e, f]}}", typed: "6, b", want: `["f","b"]`},
		} {
			f.publish("pick", `steps: [{id: q, ask: "Which?", schema: `+test.schema+`}]`)
			id := f.say(ann, "/run pick").question()
			if test.button != "" {
				f.click(ann, ann, f.last(ann), test.button)
			} else {
				f.say(ann, "/deny "+id).is(fmt.Sprintf(en.HowToAnswer, id))
				f.say(ann, "/answer "+test.typed)
			}
			if q, err := f.store.Runs.Question(id); err != nil || string(q.Answer) != test.want {
				t.Errorf("%+v: got %s, %v", test, q.Answer, err)
			}
		}
	})
}

func TestOnlyAnnouncementsAreErased(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "script Let me look.|tool|This drops the orders table.|tool|I'll check it.|tool|Done, see above.").
			is("This drops the orders table.\n\nDone, see above.")
		f.say(ann, "script Hmm.|retract|Yes.").is("Yes.")
		f.say(ann, "script One.|next|Two.\n|next|Three.").is("One.\n\nTwo.\n\nThree.")

		migrate := scriptStep("permit", agent.Permission{Command: "migrate"})
		f.say(ada, "script This drops the orders table.|"+migrate+"|Let me try again.|"+migrate+"|Done.").has("This drops the orders table." + separator + "🔐")
		f.say(ada, "/allow")
		f.say(ada, "/allow")
		if chat := f.chat(ada).has("Done.").lacks("try again"); strings.Count(chat.text, "orders") != 1 {
			t.Errorf("the chat has %s", chat.text)
		}
		id, _, _ := strings.Cut(f.chat(ada).question(), "-")
		if r, err := f.store.Runs.Get(id); err != nil || string(r.Output) != `"This drops the orders table.\n\nDone."` {
			t.Errorf("the output is %s: %v", r.Output, err)
		}
	})
}
