package draft

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"errand/internal/engine/flowrepo"
)

// fillers say nothing of what a flow is for.
const fillers = " a an and any are as at be by each flow for from have i in into is it its me my of on one or our please so " +
	"that the their them then these this to us we what when which will with you your 一个 一下 一份 一段 这个 这份 这段 然后 我们 帮我 进行 流程 "

var clauseBreak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[,;:.!?](?:\s|$)|[，；：。！？、\n]|\b(?:and|then|afterwards|finally)\b|然后|接着|之后|最后|并且|[再并]`)
})

// termsIn returns, in order and each once, what texts are compared by: the stems of words and, since
// Chinese has no spaces, each pair of neighbouring characters.
func termsIn(text string) (terms []string) {
	isHan := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	text = strings.ToLower(text)
	words := strings.FieldsFunc(text, func(r rune) bool { return isHan(r) || !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) })
	for stretch := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isHan(r) }) {
		characters := []rune(stretch)
		for i := range characters[1:] {
			words = append(words, string(characters[i:i+2]))
		}
	}
	for _, word := range words {
		if len(word) > 1 && !strings.Contains(fillers, " "+word+" ") {
			terms = append(terms, stem(word))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// stem cuts off the commonest English endings, so that "summaries" meets "summarize".
func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "ion", "e", "is", "iz", "y", "i"} {
		if rest, cut := strings.CutSuffix(word, ending); cut && len(rest) >= 3 {
			word = rest
		}
	}
	return word
}

// An index finds published flows by the words of their names and descriptions.
type index struct {
	flows []flowrepo.Entry
	// users has, for each term, the places in flows of those that have it. Sizes counts each flow's terms.
	users map[string][]int
	sizes []int
}

func newIndex(flows []flowrepo.Entry) *index {
	x := &index{flows: flows, users: map[string][]int{}}
	for i, entry := range flows {
		terms := termsIn(entry.Flow.Name + " " + entry.Flow.Description + " " + entry.Flow.Steps[0].Description)
		for _, term := range terms {
			x.users[term] = append(x.users[term], i)
		}
		x.sizes = append(x.sizes, len(terms))
	}
	return x
}

// A likeness is how many terms a text shares with a flow, and their worth: rare ones count for more,
// and so do those of a flow that has few.
type likeness struct {
	shared int
	score  float64
}

// compare returns a text's likeness to the flows with which it shares anything, by their places.
func (x *index) compare(text string) map[int]likeness {
	found := map[int]likeness{}
	for _, term := range termsIn(text) {
		for _, i := range x.users[term] {
			worth := math.Log(1+float64(len(x.flows))/float64(len(x.users[term]))) / math.Log(2+float64(x.sizes[i]))
			found[i] = likeness{found[i].shared + 1, found[i].score + worth}
		}
	}
	return found
}

// published returns the newest version of every published flow.
func (d *Drafter) published() (all []flowrepo.Entry, err error) {
	for after := ""; ; after = all[len(all)-1].Flow.Name {
		page, err := d.Flows.List(after, 500)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}
