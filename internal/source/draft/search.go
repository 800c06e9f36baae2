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

// stopWords are common words that say nothing about the purpose of a flow.
const stopWords = " a an and any are as at be by each flow for from have i in into is it its me my of on one or our please so " +
	"that the their them then these this to us we what when which will with you your 一个 一下 一份 一段 这个 这份 这段 然后 我们 帮我 进行 流程 "

var clauseBreak = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[,;:.!?](?:\s|$)|[，；：。！？、\n]|\b(?:and|then|afterwards|finally)\b|然后|接着|之后|最后|并且|[再并]`)
})

// searchTerms returns the sorted, unique search terms of a text. These are word stems and, because Chinese
// has no spaces, each pair of adjacent Chinese characters.
func searchTerms(text string) (terms []string) {
	isHan := func(r rune) bool { return unicode.Is(unicode.Han, r) }
	text = strings.ToLower(text)
	words := strings.FieldsFunc(text, func(r rune) bool { return isHan(r) || !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) })
	for hanText := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isHan(r) }) {
		characters := []rune(hanText)
		for i := range characters[1:] {
			words = append(words, string(characters[i:i+2]))
		}
	}
	for _, word := range words {
		if len(word) > 1 && !strings.Contains(stopWords, " "+word+" ") {
			terms = append(terms, stem(word))
		}
	}
	slices.Sort(terms)
	return slices.Compact(terms)
}

// stem removes the most common English suffixes, so that "summaries" matches "summarize".
func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "ion", "e", "is", "iz", "y", "i"} {
		if rest, cut := strings.CutSuffix(word, ending); cut && len(rest) >= 3 {
			word = rest
		}
	}
	return word
}

// A flowIndex finds published flows by the words in their names and descriptions.
type flowIndex struct {
	flows []flowrepo.Entry
	// byTerm maps a term to the indexes of the flows that contain it. termCounts counts each flow's terms.
	byTerm     map[string][]int
	termCounts []int
}

func newFlowIndex(flows []flowrepo.Entry) *flowIndex {
	x := &flowIndex{flows: flows, byTerm: map[string][]int{}}
	for i, entry := range flows {
		terms := searchTerms(entry.Flow.Name + " " + entry.Flow.Description + " " + entry.Flow.Steps[0].Description)
		for _, term := range terms {
			x.byTerm[term] = append(x.byTerm[term], i)
		}
		x.termCounts = append(x.termCounts, len(terms))
	}
	return x
}

// A similarity is the number of terms that a text shares with a flow, and a score. A term scores more if it
// is rare, or if the flow has few terms.
type similarity struct {
	shared int
	score  float64
}

// compare returns the similarity of a text to each flow that shares a term with it, by the flow's index.
func (x *flowIndex) compare(text string) map[int]similarity {
	found := map[int]similarity{}
	for _, term := range searchTerms(text) {
		for _, i := range x.byTerm[term] {
			weight := math.Log(1+float64(len(x.flows))/float64(len(x.byTerm[term]))) / math.Log(2+float64(x.termCounts[i]))
			found[i] = similarity{found[i].shared + 1, found[i].score + weight}
		}
	}
	return found
}

// publishedFlows returns the newest version of every published flow.
func (d *Drafter) publishedFlows() (all []flowrepo.Entry, err error) {
	for after := ""; ; after = all[len(all)-1].Flow.Name {
		page, err := d.Flows.List(after, 500)
		if err != nil || len(page) == 0 {
			return all, err
		}
		all = append(all, page...)
	}
}
