package yamlfile

import (
	"encoding/json"
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "200", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func mustParse(t rapid.TB, text string) *Node {
	t.Helper()
	root, faults := Parse("", []byte(text))
	if faults != nil {
		t.Fatalf("%v in:\n%s", faults, text)
	}
	return root
}

func TestFormatLayout(t *testing.T) {
	got := Format(mustParse(t, `{"description": "Greet.", "limits": {"steps": 9, "on": "007", "none": null}, "steps": [
		{"id": "a", "run": ["git", "--no-pager", "log, all", "{{ x }}"], "if": "a == \"b\"", "say": "\"Hi\": you"},
		{"id": "b", "prompt": "One\n\n  two\n", "long": "`+strings.Repeat("word ", 25)+`end", "steps": [{"id": "c", "with": {}}]}], "output": true}`))
	want := `description: Greet.
limits: {steps: 9, "on": "007", none: null}

steps:
  - id: a
    run: [git, --no-pager, "log, all", "{{ x }}"]
    if: a == "b"
    say: '"Hi": you'

  - id: b
    prompt: |
      One

        two
    long: >-
      ` + strings.Repeat("word ", 18) + `word
      ` + strings.Repeat("word ", 6) + `end
    steps:
      - id: c
        with: {}

output: true
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func trickyText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		" ", " ", "\n", "\t", "\r", "word", "a long stretch of ordinary words that takes up room", "汉字", "😀", "\u3000", "\u00a0", "\u2028", "\x00", "\x7f",
		"#", ":", ": ", "-", "- ", "---", "...", "'", `"`, `\`, "{", "}", "{{ x }}", "[", "]", ",", "&", "*", "!", "|", ">", "<<", "%", "@", "`", "?", "/",
		"1", "0x1F", "1.5", "e", "true", "no", "null", "~", ".inf",
	})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 9), func(pieces []string) string { return strings.Join(pieces, "") })
}

func anyData(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{trickyText().AsAny(), trickyText().AsAny(), rapid.SampledFrom([]any{nil, true, -3, 0.5, 1e21})}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyData(depth-1), 0, 3).AsAny(), anyMap(depth-1).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func anyMap(depth int) *rapid.Generator[map[string]any] {
	key := trickyText().Filter(func(key string) bool { return len(key) < MaxKeyLength })
	return rapid.MapOfN(key, anyData(depth), 1, 3)
}

// nodeOf builds a tree from Go values, without using the parser.
func nodeOf(data any) *Node {
	n := &Node{}
	switch data := data.(type) {
	case nil:
	case string:
		n.Kind, n.Text, n.Quoted = Scalar, data, true
	case []any:
		n.Kind = List
		for _, item := range data {
			n.Items = append(n.Items, nodeOf(item))
		}
	case map[string]any:
		n.Kind = Map
		for _, key := range slices.Sorted(maps.Keys(data)) {
			n.Entries = append(n.Entries, Entry{nodeOf(key), nodeOf(data[key])})
		}
	default:
		text, _ := json.Marshal(data)
		n.Kind, n.Text = Scalar, string(text)
	}
	return n
}

func TestJSONRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		data := anyMap(3).Draw(t, "data")
		encoded, _ := json.Marshal(data)
		for _, text := range []string{string(encoded), Format(nodeOf(data))} {
			if got := mustParse(t, text); !Equal(got, nodeOf(data)) {
				t.Fatalf("%s\nwas written as\n%s\nand read as\n%s", encoded, text, Format(got))
			}
		}
	})
}

func TestAnyTreeCanBeRewrittenIntoAnyOther(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		old := anyMap(3).Draw(t, "old")
		want := maps.Clone(old)
		maps.Copy(want, anyMap(2).Draw(t, "added"))
		want[rapid.SampledFrom(slices.Sorted(maps.Keys(old))).Draw(t, "changed")] = anyData(3).Draw(t, "value")
		text, err := Rewrite(Format(nodeOf(old)), nodeOf(want), "id")
		if err != nil || !Equal(mustParse(t, text), nodeOf(want)) {
			t.Fatalf("%v:\n%s\nbecame\n%s", err, Format(nodeOf(old)), text)
		}
	})
}

// addToEachCollection returns a tree with one more item in each list, and one more key in each map.
func addToEachCollection(n *Node) *Node {
	more := *n
	more.Items, more.Entries = nil, nil
	for _, item := range n.Items {
		more.Items = append(more.Items, addToEachCollection(item))
	}
	for _, e := range n.Entries {
		more.Entries = append(more.Entries, Entry{e.Key, addToEachCollection(e.Value)})
	}
	switch n.Kind {
	case List:
		more.Items = append(more.Items, nodeOf("more"))
	case Map:
		more.Entries = append(more.Entries, Entry{nodeOf("more"), nodeOf(1)})
	}
	return &more
}

func TestRewriteOfUnusualTextIsCorrectOrFails(t *testing.T) {
	start := rapid.SampledFrom([]string{"", "", "  ", "  ", "    ", " ", "- ", "  - ", "  - - ", "? ", ": ", "-\t"})
	key := rapid.SampledFrom([]string{"", "id: ", "a: ", "b: ", "c: ", "'d': ", "<<: ", "汉: ", "&k e: "})
	value := rapid.SampledFrom([]string{"", "", "", "x", "[", "]", "{", "}", "[{id: x}]", "{id: y},", "[a: b]", "|", "|+", ">2", `"`, "'", "&x", "*x", "# c", "x # c", "---", "...", "!!str"})
	rewritten := 0
	rapid.Check(t, func(t *rapid.T) {
		text := "top:\n"
		for range 16 {
			longer := text + start.Draw(t, "") + key.Draw(t, "") + value.Draw(t, "") + "\n"
			if rapid.Bool().Draw(t, "") {
				longer += start.Draw(t, "") + value.Draw(t, "") + "\n"
			}
			if root, faults := Parse("", []byte(longer)); faults == nil && root.Kind == Map {
				text = longer
			}
		}
		want := addToEachCollection(mustParse(t, text))
		if got, err := Rewrite(text, want, "id"); err == nil {
			rewritten++
			if !Equal(mustParse(t, got), want) {
				t.Fatalf("%s\nbecame\n%s", text, got)
			}
		}
	})
	t.Logf("%d were rewritten", rewritten)
	if rewritten < 100 {
		t.Error("that is too few")
	}
}
