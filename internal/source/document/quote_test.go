package document

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"errand/internal/client"
)

var procedure = strings.ReplaceAll(`---
name: refunds
---
# Refunds 😀

## Check the order

**If the order is older than 30 days**, it is unsafe to refund it
without a manager. See [the policy](../policy.md) for the _exact_ rules.

Accept the claim in any form:
- **Letter**: scan it first
- Phone call

> Escalate when the amount > 500 euros, or the
> customer has asked twice.

| Amount | Who decides |
|--------|-------------|
| Small | The agent on duty decides alone |

´´´sh
# not a heading
go test ./... && rm -rf * && echo $max\_age
´´´

## 退款

**先核对发票，再联系客户。** 金额超过五百元时（含税），
必须请主管批准："同意"或"拒绝"。

Closing
-------
Stop.
`, "´", "`")

func textAt(text string, spans ...client.Span) string {
	var pieces []string
	for _, span := range spans {
		pieces = append(pieces, string(utf16.Decode(utf16.Encode([]rune(text))[span.Start:span.End])))
	}
	return strings.Join(pieces, "|")
}

func TestFindReturnsThePositionOfAQuote(t *testing.T) {
	f := NewFinder(procedure)
	for _, c := range []struct{ quote, want string }{
		{"**If the order is older than 30 days**, it is", "If the order is older than 30 days**, it is"},
		{"if the ORDER is older\tthan 30\u00a0days , it is", "If the order is older than 30 days**, it is"},
		{"unsafe to refund it without a manager.", "unsafe to refund it\nwithout a manager."},
		{"See the policy for the exact rules", "See [the policy](../policy.md) for the _exact_ rules"},
		{"See [the policy](../policy.md) for the exact", "See [the policy](../policy.md) for the _exact"},
		{"in any form: Letter: scan it first", "in any form:\n- **Letter**: scan it first"},
		{"in any form: - Letter: scan it first", "in any form:\n- **Letter**: scan it first"},
		{"in any form:\n* Letter: scan it first", "in any form:\n- **Letter**: scan it first"},
		{"amount > 500 euros, or the customer has", "amount > 500 euros, or the\n> customer has"},
		{"Who decides Small The agent", "Who decides |\n|--------|-------------|\n| Small | The agent"},
		{"go test ./... && rm -rf * && echo $max_age", `go test ./... && rm -rf * && echo $max\_age`},
		{"phone call", "Phone call"},
		{"## Check the order", "## Check the order"},
		{"Stop.", "Stop."},
		{"退款", "退款"},
		{"先核对发票, 再联系客户.", "先核对发票，再联系客户。"},
		{"(含税),必须请主管批准:“同意”", "（含税），\n必须请主管批准：\"同意\""},
		{"If the order is older … without a manager", "If the order is older|without a manager"},
		{"...the policy for the [...] scan it first...", "the policy](../policy.md) for the|scan it first"},
		{"先核对发票……请主管批准", "先核对发票|请主管批准"},
	} {
		if spans, err := f.Find(c.quote); err != nil || textAt(procedure, spans...) != c.want {
			t.Errorf("%q: got %q, %v; want %q", c.quote, textAt(procedure, spans...), err, c.want)
		}
	}
	if _, err := NewFinder("\u3000##\u00a0Pay\u00a0it\n").Find("Pay it"); err != nil {
		t.Errorf("a heading with other spaces: the quote %v", err)
	}
	if spans, _ := f.Find("Accept the claim in any form"); f.Line(spans[0].Start) != 11 {
		t.Errorf("got line %d, want 11", f.Line(spans[0].Start))
	}
}

func TestFindRefusesAlteredAndShortQuotes(t *testing.T) {
	f := NewFinder(procedure)
	for want, quotes := range map[error][]string{
		ErrNotFound: {
			"If the order is more than 30 days old", "If the order is older than 60 days", "If the order is older than 3",
			"safe to refund it without a manager", "older than 30 days it is unsafe", "it is un safe to refund it without",
			"Escalate when the amount < 500 euros", "Escalate when the amount 500 euros", "If the order is older than ３０ days",
			"go test ./... && rm -rf && echo $max_age", "go test ./... && rm -rf * && echo $maxage",
			"See [the policy](../other.md) for the exact rules", "先联系客户，再核对发票", "先核对发票再联系客户",
			"If the order is older … without any approval", "Phone calls",
		},
		ErrOutOfOrder: {"without a manager … If the order is older", "请主管批准……先核对发票", "If the order is older ... the order is older"},
		ErrTooShort:   {"", "order", "older than 30 days", "先核对发票，再联", "|--------|-------------|", "```", "…", "**           order           **"},
		ErrShortPiece: {"If the order is older … it … manager. See the policy", "If … order … is … unsafe … without … manager"},
	} {
		for _, quote := range quotes {
			if spans, err := f.Find(quote); !errors.Is(err, want) {
				t.Errorf("%q: got %q, %v; want that it %v", quote, textAt(procedure, spans...), err, want)
			}
		}
	}
}

func TestFindAcceptsAnyCopiedSequenceOfWords(t *testing.T) {
	f, words := NewFinder(procedure), strings.Fields(procedure)
	for from := range words {
		for to := from + 1; to <= min(from+12, len(words)); to++ {
			quote := strings.Join(words[from:to], " ")
			if _, err := f.Find(quote); err != nil && !errors.Is(err, ErrTooShort) {
				t.Errorf("%q %v", quote, err)
			}
		}
	}
}

func TestFindMatchesARepeatedPieceAfterThePreviousPiece(t *testing.T) {
	text := strings.Repeat("Run all the tests again. ", 100) + "Only then merge it. " + strings.Repeat("Run all the tests again. ", 100)
	spans, err := NewFinder(text).Find("Only then merge it … run all the tests")
	if want := []client.Span{{Start: 2500, End: 2518}, {Start: 2520, End: 2537}}; err != nil || !reflect.DeepEqual(spans, want) {
		t.Errorf("got %v, %v; want %v", spans, err, want)
	}
}

func TestUncoveredSections(t *testing.T) {
	list := func(name string, quotes ...string) (titles string) {
		var spans []client.Span
		for _, quote := range quotes {
			spans = append(spans, must(NewFinder(procedure).Find(quote))...)
		}
		for _, s := range Uncovered(client.DocumentFile{Name: name, Text: procedure}, spans) {
			first, _, _ := strings.Cut(textAt(procedure, s.Span), "\n")
			titles += fmt.Sprintf("%d %s (%s);", s.Line, s.Title, first)
		}
		return titles
	}
	for _, c := range []struct{ got, want string }{
		{list("SKILL.md"), "6 Check the order (## Check the order);27 退款 (## 退款);32 Closing (Closing);"},
		{list("SKILL.md", "Stop.", "Phone call"), "27 退款 (## 退款);"},
		{list("SKILL.md", "Who decides … 请主管批准"), "32 Closing (Closing);"},
		{list("run.sh"), "1  (---);"},
		{list("run.sh", "Stop."), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

// BenchmarkQuotesAtTheLimits searches the largest allowed text for one quote for each step of the largest
// allowed flow.
func BenchmarkQuotesAtTheLimits(b *testing.B) {
	var text strings.Builder
	for i := 0; text.Len() < MaxText; i++ {
		fmt.Fprintf(&text, "- **Check** the order numbered %d, and then [tell](a.md) the customer.\n", i)
	}
	for b.Loop() {
		f := NewFinder(text.String())
		for i := range 5000 {
			must(f.Find(fmt.Sprintf("the order numbered %d, and then tell the customer", i)))
		}
	}
}
