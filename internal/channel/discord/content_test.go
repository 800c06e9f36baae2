package discord

import (
	"log/slog"
	"net/http"
	"testing"

	"errand/internal/channel/discord/discordtest"
)

func TestContentBesidesText(t *testing.T) {
	t.Parallel()
	c := New(Settings{Token: discordtest.Token}, new(http.Client), slog.New(slog.DiscardHandler))
	const alert = `"embeds": [{"title": "Disk full", "description": "on db1", "fields": [{"name": "Used", "value": "97%"}]}]`
	for fields, want := range map[string][3]string{
		`"sticker_items": [{"name": "Wave"}]`:                                                                    {"[Sticker: Wave]"},
		`"poll": {"question": {"text": "When?"}, "answers": [{"poll_media": {"text": "Now"}}]}`:                  {"[Poll: When?; Now]"},
		`"content": "a link", ` + alert:                                                                          {"a link"},
		`"content": "why?", "referenced_message": {"author": {"id": "9", "username": "monitor"}, ` + alert + `}`: {"why?", "Disk full\non db1\nUsed: 97%", "monitor"},
	} {
		got, err := c.convertMessage(t.Context(), c.decodeMessage([]byte(`{"id": "1", "channel_id": "2", "author": {"id": "3"}, `+fields+`}`)))
		if err != nil || len(got) != 1 || [3]string{got[0].Text, got[0].Quote, got[0].QuoteAuthor} != want {
			t.Errorf("%s gave %+v, %v", fields, got, err)
		}
	}
}
