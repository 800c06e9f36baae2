package markdown

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// withBackticks replaces ´ with a backtick, which a raw string cannot contain.
func withBackticks(s string) string { return strings.ReplaceAll(s, "´", "`") }

var sampleAnswer = withBackticks(`# Report

The **cache** keeps a ´Map<K,V>´ for *each* user; see [the docs](https://example.com/a_b).
缓存已经更新。**注意：**重启以后生效！👨‍👩‍👧‍👦 🇨🇳

1. Build it:
   ´´´go
   if a < b {
       return "<@all>"
   }
   ´´´
2. Then
   - ~~wait~~ ask <@zhangsan>

> Quoted
> > twice, with ´code´

| Name | Size |
| --- | ---: |
| 中文 | 12 |

´´´´md
´´´sh
ls
´´´
´´´´
`)

func byteSize(s string) int    { return len(s) }
func escapedSize(s string) int { return len(EscapeTags(s)) }

func entitySize(s string) int {
	text, _ := Entities(s)
	return max(UTF16Len(s), UTF16Len(text))
}

var sizeFuncs = []func(string) int{byteSize, escapedSize, entitySize}

// randomMarkdown generates random sequences of Markdown syntax. Each Q is a word that must not be lost.
var randomMarkdown = rapid.Custom(func(t *rapid.T) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{
		"Q", "Q", "Q ", "Q word. ", " ", "  ", "    ", "\t", "\n", "\n", "\n\n", "\r\n", "*", "**", "_", "__", "~~", "`",
		"\n```\n", "\n```go\n", "\n~~~~\n", "> ", "- ", "1. ", "# ", "\n---\n", "|", "\n|a|b|\n|-|-|\n", "[", "![", "]",
		"](https://a.example)", "](tg://user?id=1)", "<", "<@all>", "<https://a.example>", "&amp;", `\`, "中文。", "👩‍💻", "🇨🇳", "e\u0301",
	}), 20, 120).Draw(t, "pieces"), "")
})

// showSpans renders src and marks each span in the text, for example {b:bold}.
func showSpans(src string) string {
	text, spans := Entities(src)
	names := [...]string{Bold: "b", Italic: "i", Strike: "s", Code: "c", Pre: "pre", Link: "a", Quote: "q"}
	units := utf16.Encode([]rune(text))
	var out []uint16
	for i := 0; i <= len(units); i++ {
		var closing, opening string
		for _, s := range spans {
			if s.End == i {
				closing += "}"
			}
			if s.Start == i {
				opening += fmt.Sprintf("{%s:", strings.TrimSpace(names[s.Style]+" "+s.URL+s.Language))
			}
		}
		out = append(append(out, utf16.Encode([]rune(closing+opening))...), units[i:min(i+1, len(units))]...)
	}
	return string(utf16.Decode(out))
}
