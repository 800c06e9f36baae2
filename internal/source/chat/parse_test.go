package chat

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

var commandCases = map[string]string{
	"/new": "new|", "  !Stop  abc \n": "stop|abc", "／agent\u3000写作": "agent|写作", "！help": "help|", "/start": "help|", "/answer a\nb": "answer|a\nb",
	"new": "", "//new": "", "!/new": "", "/": "", "/ new": "", "/newer": "", "/new/file": "", "say /new": "", "": "", "/\xff": "",
}

func TestParseCommand(t *testing.T) {
	for text, want := range commandCases {
		got := ""
		if cmd, args := parseCommand(text); cmd != nil {
			got = cmd.name + "|" + args
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", text, got, want)
		}
	}
}

func FuzzParseCommand(f *testing.F) {
	f.Add("/allow 0123456789ABCDEF-12 run")
	for text := range commandCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		cmd, args := parseCommand(text)
		if cmd == nil {
			return
		}
		if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); !strings.ContainsRune("/!／！", first) || !strings.HasSuffix(strings.TrimSpace(text), args) {
			t.Fatalf("%q is read as %s with %q", text, cmd.name, args)
		}
		if again, same := parseCommand("/" + cmd.name + " " + args); again == nil || again.name != cmd.name || same != args {
			t.Fatalf("%q is not read as it is when spelt plainly", text)
		}
		if id, rest := cutQuestionID(args); questionIDPattern.FindString(id) != id || !strings.HasSuffix(args, rest) || id == "" && rest != args {
			t.Fatalf("%q is cut into %q and %q", args, id, rest)
		}
	})
}

var fieldCases = map[string]map[string]string{
	"":                              {},
	"just words":                    {"text": "just words"},
	"words a=1 b=two words":         {"text": "words", "a": "1", "b": "two words"},
	`a=" x b=2 " c='"' d=“你 好” e=`:  {"a": " x b=2 ", "c": `"`, "d": "你 好", "e": ""},
	"名字＝李雷\u3000n=3\u3000":          {"名字": "李雷", "n": "3"},
	"url=https://a.test/?b=c&d=e":   {"url": "https://a.test/?b=c&d=e"},
	"a=\"never closed\nb=line\ntwo": {"a": `"never closed`, "b": "line\ntwo"},
	"a=“x b=“y”":                    {"a": "“x", "b": "y"},
	`a="$1" 2+2=4`:                  {"a": "$1 2+2=4"},
}

func TestParseFields(t *testing.T) {
	for args, want := range fieldCases {
		if got := parseFields(args); !maps.Equal(got, want) {
			t.Errorf("%q is read as %q, want %q", args, got, want)
		}
	}
}

func FuzzParseFields(f *testing.F) {
	for args := range fieldCases {
		f.Add(args)
	}
	f.Fuzz(func(t *testing.T, args string) {
		size := 0
		for key, value := range parseFields(args) {
			size += len(value)
			if key != "text" && !strings.Contains(args, key) || size > len(args) {
				t.Fatalf("%q has the field %q of %q", args, key, value)
			}
		}
		if quoted := `a="` + args + `" b=1`; !strings.Contains(args, `"`) && !maps.Equal(parseFields(quoted), map[string]string{"a": args, "b": "1"}) {
			t.Fatalf("%q is read as %q", quoted, parseFields(quoted))
		}
	})
}

func TestAbbreviateKeepsNoHalfOfASecret(t *testing.T) {
	if got := abbreviate("log in with sk-" + strings.Repeat("0", 60)); got != "log in with…" {
		t.Errorf("got %q", got)
	}
}
