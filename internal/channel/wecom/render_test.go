package wecom

import (
	"testing"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func TestSplittingAndRenderingLoseNothing(t *testing.T) {
	t.Parallel()
	channeltest.CheckSplitting(t, commonLimits, func(content channel.Content) (string, int) {
		draft := newStreamFrame("id", channel.Frame{Post: channel.Post{Content: content}}).Content
		return draft, len(draft)
	})
}
