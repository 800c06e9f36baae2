package acp

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestToolDetails(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ call, paths, command string }{
		{`{"rawInput":{"file_path":"a","content":"b"},"locations":[{"path":"c"}],"content":[{"type":"diff","path":"d"}]}`, "a c d", ""},
		{`{"rawInput":{"files":[{"filePath":"a","movePath":"b"}],"paths":["c"]}}`, "a b c", ""},
		{`{"rawInput":{"changes":{"a":{"move_path":"b"}}}}`, "a b", ""},
		{`{"rawInput":{"cmd":"ls -l"}}`, "", "ls -l"},
		{`{"rawInput":{"command":["sh","-c","a;b","it's",""]}}`, "", `sh -c 'a;b' 'it'\''s' ''`},
		{`{"title":"rm -r a","kind":"execute","rawInput":null}`, "", ""},
	} {
		var change toolCall
		if err := json.Unmarshal([]byte(test.call), &change); err != nil {
			t.Fatal(err)
		}
		var call toolState
		call.merge(&change)
		if paths := strings.Join(call.pathList(), " "); paths != test.paths || call.command != test.command {
			t.Errorf("%s: got paths %q and command %q", test.call, paths, call.command)
		}
	}
}

func TestGeminiTitleIsACommandOnlyInTheKnownForm(t *testing.T) {
	t.Parallel()
	const details = `[{"type":"content","content":{"type":"text","text":"[current working directory /w] (Lists)"}}]`
	for _, test := range []struct{ agent, kind, content, want string }{
		{"gemini-cli", "execute", details, "ls"},
		{"gemini-cli", "execute", `[]`, ""},
		{"gemini-cli", "execute", `[{"type":"content","content":{"type":"text","text":"Lists"}}]`, ""},
		{"gemini-cli", "other", details, ""},
		{"another", "execute", details, ""},
	} {
		call := toolCall{Title: "ls", Kind: test.kind, Content: json.RawMessage(test.content)}
		if got := geminiCommand(implementation{Name: test.agent}, &call); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
