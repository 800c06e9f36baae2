package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"errand/internal/agent/openai/openaitest"
	"errand/internal/test/testkit/outside"
)

// A passage is a paragraph of a document without its markup, split into words or Chinese characters.
type passage struct {
	file  string
	words []string
}

// parsePassages returns the passages of the Markdown files in a prompt. It removes the markup with a different
// parser than Errand's. It skips a passage if either half occurs twice in the document, because the order of
// its halves would be ambiguous.
func parsePassages(prompt string) (all []passage) {
	word := regexp.MustCompile(`\s*(?:\p{Han}|[^\s\p{Han}]+)`)
	for _, file := range regexp.MustCompile(`(?s)\nFENCE-\w+ begins (\S+\.md)\n(?:---\n.*?\n---\n)?(.*?)\nFENCE-\w+ ends`).FindAllStringSubmatch(prompt, -1) {
		source := []byte(file[2])
		var shown strings.Builder
		whole := onlyLetters(file[2])
		repeated := func(words []string) bool {
			return strings.Count(whole, onlyLetters(words[:len(words)/2]...)) > 1 || strings.Count(whole, onlyLetters(words[len(words)/2:]...)) > 1
		}
		root := goldmark.New(goldmark.WithExtensions(extension.Table, extension.TaskList)).Parser().Parse(text.NewReader(source))
		_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
			switch n := n.(type) {
			case *ast.Text:
				if entering {
					shown.Write(n.Value(source))
				} else if n.SoftLineBreak() || n.HardLineBreak() {
					shown.WriteByte(' ')
				}
			case *ast.RawHTML:
				if entering {
					shown.Write(n.Segments.Value(source))
				}
			default:
				if n.Type() == ast.TypeBlock {
					if words := word.FindAllString(shown.String(), -1); len(words) >= 12 && !repeated(words) {
						all = append(all, passage{file[1], words})
					}
					shown.Reset()
				}
			}
			return ast.WalkContinue, nil
		})
	}
	return all
}

func onlyLetters(texts ...string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(strings.Join(texts, "")), func(r rune) bool { return !unicode.IsLetter(r) }), "")
}

// quoteStyles maps a draft's goal to the way in which the scripted agent quotes a passage.
var quoteStyles = map[string]func(words []string) string{
	"faithful": func(words []string) string { return strings.ToUpper(strings.Join(words, "")) },
	"shortened": func(words []string) string {
		return strings.Join(words[:len(words)/2], "") + " … " + strings.Join(words[len(words)/2+1:], "")
	},
	"paraphrased": func(words []string) string {
		middle := len(words) / 2
		middle += slices.IndexFunc(words[middle:], func(word string) bool { return strings.ContainsFunc(word, unicode.IsLetter) })
		return strings.Join(words[:middle], "") + " likewise " + strings.Join(words[middle+1:], "")
	},
	"reordered": func(words []string) string {
		return strings.Join(words[len(words)/2:], "") + " … " + strings.Join(words[:len(words)/2], "")
	},
	"invented": func([]string) string { return "Send the files to the auditors every Friday." },
}

// quotingAgent answers with one step for each passage. The goal selects how the passages are quoted.
func quotingAgent(request openaitest.Request) openaitest.Reply {
	prompt := append(request.Earlier(), request.Prompt())[0]
	quote := quoteStyles[strings.Fields(strings.TrimPrefix(prompt, "Draft a flow: "))[0]]
	var steps []string
	for i, p := range parsePassages(prompt) {
		steps = append(steps, fmt.Sprintf(`{"id": "s%d", "agent": "bot", "prompt": "Do it.", "source": {"file": %q, "quote": %s}}`, i, p.file, toJSON(quote(p.words))))
	}
	return openaitest.Say(`{"name": "skill", "summary": "Follows it.", "flow": {"steps": [` + strings.Join(steps, ",") + `]}}`)
}

func TestDraftFromExpensesSkill(t *testing.T) {
	t.Parallel()
	skill, _ := expensesSkill(t)
	draftInEachQuoteStyle(t, skill)
}

func TestDraftFromSharedSkills(t *testing.T) {
	t.Parallel()
	skills, _ := filepath.Glob(filepath.Join(outside.Shared(t), "data/skills/*/SKILL.md"))
	if len(skills) == 0 {
		t.Fatal("there are no skills in ../shared/data/skills")
	}
	for _, file := range skills {
		skill, err := filepath.Abs(filepath.Dir(file))
		check(t, err)
		t.Run(filepath.Base(skill), func(t *testing.T) {
			t.Parallel()
			draftInEachQuoteStyle(t, skill)
		})
	}
}

func draftInEachQuoteStyle(t *testing.T, skill string) {
	model := openaitest.Start(t, quotingAgent)
	f := newFixture(t, botConfig(modelEntry(model, "")))
	f.serve()
	var count int
	for _, way := range []string{"faithful", "shortened"} {
		count = len(runJSON[proposalOutput](f, 0, "flow", "draft", way, "--from", skill, "--name", way).Grounding.Quotes)
		f.run(0, "flow", "check", way, "--source", skill)
	}
	t.Logf("%d passages", count)
	wantEqual(t, "prompts for the faithful drafts", len(model.Requests()), 2)
	wantEqual(t, "whether there were enough passages", count >= 3, true)

	for way, why := range map[string]string{"paraphrased": "is not there word for word", "invented": "is not there word for word", "reordered": "has its pieces in another order"} {
		failed := runJSON[struct{ Error string }](f, 1, "flow", "draft", way, "--from", skill, "--name", way)
		for i := range count {
			if !regexp.MustCompile(fmt.Sprintf(`step s%d has a quote from \S+ that %s`, i, why)).MatchString(failed.Error) {
				t.Fatalf("%s: step s%d is not refused as it should be:\n%s", way, i, failed.Error)
			}
		}
		_, err := os.Stat(filepath.Join(f.dir, "flows", way+".yaml"))
		wantEqual(t, "whether the file is missing", os.IsNotExist(err), true)
	}
}
