package feishu_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/text/markdown"
)

// wordPattern matches the numbered words that these tests count.
var wordPattern = regexp.MustCompile(`w\d+x`)

// largestButtons are the largest buttons that a message can have.
var largestButtons = slices.Repeat([]channel.Button{{Label: strings.Repeat("🙂", 20), Value: strings.Repeat(`"`, 64)}}, channel.MaxButtons)

// deliver splits text, streams each part, and checks that every wordPattern arrived once and in order.
func (f *fixture) deliver(text string, limit int, plain bool) (parts []string) {
	f.Helper()
	size, before := f.bot.Limits().Size, len(f.fake.Bubbles(user))
	parts = markdown.Split(text, limit, size)
	for _, part := range parts {
		if size(part) > limit {
			f.Fatalf("a part measures %d, over %d", size(part), limit)
		}
		frame := &channel.Frame{Post: f.newPost(direct, "")}
		frame.Plain = plain
		must(f, f.stream(frame, part, false))
		frame.Buttons = largestButtons
		must(f, f.stream(frame, part, true))
	}
	var shown []string
	for _, bubble := range f.fake.Bubbles(user)[before:] {
		shown = append(shown, bubble.Text)
		for _, frame := range bubble.Frames {
			if len(frame.Triggered) > 0 {
				f.Fatalf("%s triggered %q", bubble, frame.Triggered)
			}
		}
	}
	if got, want := wordPattern.FindAllString(strings.Join(shown, ""), -1), wordPattern.FindAllString(text, -1); !slices.Equal(got, want) {
		f.Fatalf("%d words arrived of %d, in %d parts", len(got), len(want), len(parts))
	}
	return parts
}

func TestManyTables(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		for _, rows := range []int{1, 20} {
			var tables strings.Builder
			for table := range 7 {
				fmt.Fprintf(&tables, "## Table %d\n\n| w%d001x | w%[2]d002x |\n|---|--:|\n", table, table+1)
				for row := range rows {
					fmt.Fprintf(&tables, "| w%d1%02dx | w%[1]d2%02[2]dx |\n", table+1, row)
				}
				tables.WriteString("\n")
			}
			text := tables.String()
			err := f.stream(&channel.Frame{Post: f.newPost(direct, "")}, text, true)
			_ = channeltest.WantRefusal(f, err, channel.BadMarkup)
			if !strings.Contains(err.Error(), "230099") {
				f.Fatalf("all seven at once gave %v", err)
			}
			for _, room := range []int{0, 128, 512} { // Delivery reserves this much for its own lines.
				if parts := f.deliver(text, f.bot.Limits().MaxSize-room, false); len(parts) != 3 {
					f.Errorf("tables of %d rows took %d messages", rows, len(parts))
				}
			}
		}
	})
}

func TestSplittingAndRenderingLoseNothing(t *testing.T) {
	shapes := []string{
		"%s ", "%s\n", "\n\n# %s\n", "\n- **%s** ", "\n> %s\n\n", "汉字🙂 %s。", `"%s" \\ `, "\t%s\x01\u2028\xff ",
		"<at id=all></at> %s ", "`<at id=all>%s` ", "<font color='red'>%s</font> ", "![%s](plot.png) ", "[%s](https://example.test) ",
		"\n\n```go\nif a < b { %s }\n```\n\n", "\n```\n%s\n", "\n\n| a | b |\n|---|---|\n| %s | <br> |\n\n", "\n\na|b\n-|-\n%s|2|3\n\n",
	}
	run(t, feishutest.Options{}, func(f *fixture) {
		for seed := range uint64(8) {
			random := rand.New(rand.NewPCG(seed, 0))
			var text strings.Builder
			limit := f.bot.Limits().MaxSize
			if seed > 0 {
				limit = 6500 // which still has room for a table
			}
			mix := random.Perm(len(shapes))[:1+random.IntN(6)]
			for i := 0; text.Len() < limit*9/8; i++ {
				fmt.Fprintf(&text, shapes[mix[random.IntN(len(mix))]], fmt.Sprintf("w%dx", i))
				text.WriteString(strings.Repeat("and so on ", random.IntN(40)))
			}
			f.deliver(text.String(), limit, seed%4 == 3)
		}
	})
}

func TestLargestCardFits(t *testing.T) {
	run(t, feishutest.Options{}, func(f *fixture) {
		inbox := f.listen()
		f.fake.Post(channeltest.Post{User: user, Chat: f.fake.Group(), Thread: "om_" + strings.Repeat("f", 32), Text: "go"})
		post := f.newPost(inbox.NextMessage().ReplyTo, strings.Repeat("🙂", f.bot.Limits().MaxSize/4))
		post.Key, post.Buttons = strings.Repeat("k", 40), largestButtons
		must(f, f.send(post))
	})
}
