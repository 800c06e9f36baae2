package webhook

import (
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func TestRender(t *testing.T) {
	t.Parallel()
	for src, want := range map[string]string{
		"@all, 你好@all _@a_ @**b** <!c>":      "@\u200ball, 你好@\u200ball _@\u200ba_ @\u200b**b** <\u200b!c>",
		"me@a.test @ https://a.test/@name @": "me@a.test @ https://a.test/@name @",
		"`@a <b>`\n```\n@c":                  "`@a <b>`\n```\n@c\n```",
	} {
		if got := render(channel.Content{Markdown: src}); got != want {
			t.Errorf("%q became %q", src, got)
		}
		if got := render(channel.Content{Markdown: src, Plain: true}); got != src {
			t.Errorf("plain %q became %q", src, got)
		}
	}
}

func TestSplittingLosesNothing(t *testing.T) {
	t.Parallel()
	channeltest.CheckSplitting(t, channel.Limits{MaxSize: maxSizeLowerLimit, Size: size}, func(content channel.Content) (string, int) {
		text := render(content)
		return text, len(text)
	})
}
