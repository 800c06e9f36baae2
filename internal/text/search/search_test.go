package search

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// render writes a passage with its matches in brackets.
func render(p Passage) (text string) {
	for _, part := range p.Parts {
		if part.IsMatch {
			part.Text = "[" + part.Text + "]"
		}
		text += part.Text
	}
	return text
}

// indexFinds reports whether an index of the fields' terms would return them for a query.
func indexFinds(q Query, fields []Field) bool {
	terms := Terms(fields)
	return !slices.ContainsFunc(q.Prefixes(), func(prefix string) bool {
		return !slices.ContainsFunc(terms, func(term string) bool { return strings.HasPrefix(term, prefix) })
	})
}

func TestMatch(t *testing.T) {
	for _, c := range []struct{ text, query, want string }{
		{"call getUserNameById now", "UserName", "call get[UserName]ById now"},
		{"call getUserNameById now", "namebyid", "call getUser[NameById] now"},
		{"call getUserNameById now", "sername", ""},
		{"drop_orders_table", "order", "drop_[order]s_table"},
		{"drop_orders_table", "orders_tab", "drop_[orders_tab]le"},
		{"drop orders table", "orders_tab", ""},
		{"order42 took 500ms", "42 ms", "order[42] took 500[ms]"},
		{"a7f3", "f3", ""},
		{"the border", "order", ""},
		{"newHTTPServer ORD12345", "server 12345", "newHTTP[Server] ORD[12345]"},
		{"请把数据库备份到云端", "备份", "请把数据库[备份]到云端"},
		{"请把数据库备份到云端", "端", "请把数据库备份到云[端]"},
		{"请把数据库备份到云端", "据库备", "请把数[据库备]份到云端"},
		{"数据和据库", "数据库", ""},
		{"用Redis缓存", "redis缓", "用[Redis缓]存"},
		{"Émile ΟΔΟΣ", "émile οδος", "[Émile] [ΟΔΟΣ]"},
		{"one\n\ntwo three", "three one", "[one] two [three]"},
		{"one two three", `"two three"`, "one [two three]"},
		{"one two three", `"three two"`, ""},
		{"one two", "one four", ""},
		{"100% sure 🎉", "% 🎉", "100[%] sure [🎉]"},
		{`say "hi"`, `"`, `say ["]hi["]`},
		{"internationalization", "internationalizatiom", ""},
		{strings.Repeat("aB", 41), "ba", ""},
		{strings.Repeat("words ", 50) + "needle" + strings.Repeat("好", 200), "needle", "…words words words [needle]" + strings.Repeat("好", 134) + "…"},
	} {
		q, fields := Parse(c.query), []Field{{Name: "text", Text: c.text}}
		passage, ok := q.Match(fields)
		if got := render(passage); got != c.want || ok != (c.want != "") || ok && !indexFinds(q, fields) {
			t.Errorf("%q in %q: got %q, want %q; the prefixes are %q, and the terms %q", c.query, c.text, got, c.want, q.Prefixes(), Terms(fields))
		}
	}
}

func TestPassageIsFromTheBestField(t *testing.T) {
	fields := []Field{{Text: "06hc42", IsID: true}, {Text: "ann"}, {Name: "prompt", Text: "red"}, {Name: "answer", Text: "red car"}}
	for query, want := range map[string]string{"red": "prompt", "car red": "answer", "ann car": "answer", "ann 06h": "", "42": "no match"} {
		passage, ok := Parse(query).Match(fields)
		if !ok {
			passage.Field = "no match"
		}
		if passage.Field != want {
			t.Errorf("%q: got %q, want %q", query, passage.Field, want)
		}
	}
}

func TestAnIndexFindsWhateverMatches(t *testing.T) {
	pieces := []string{"a", "B", "Cd", "7", "_", " ", "\n", `"`, "好", "ー", "É", "İ", "ς", "Ⓐ", "\u0301", "\u0345", "🎉", "\xff", "\x00", strings.Repeat("é", 19)}
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 20_000 {
		parts := make([]string, 1+random.IntN(16))
		for i := range parts {
			parts[i] = pieces[random.IntN(len(pieces))]
		}
		start := random.IntN(len(parts))
		text, query := strings.Join(parts, ""), strings.Join(parts[start:start+1+random.IntN(len(parts)-start)], "")
		q, fields := Parse(query), []Field{{Name: "text", Text: text}}
		passage, ok := q.Match(fields)
		if ok {
			matches++
		}
		if ok && !indexFinds(q, fields) || utf8.ValidString(text) && !utf8.ValidString(render(passage)) {
			t.Fatalf("%q in %q: the prefixes are %q, the terms %q, and the passage %q", query, text, q.Prefixes(), Terms(fields), render(passage))
		}
	}
	if matches < 10_000 {
		t.Errorf("only %d queries matched", matches)
	}
}
