package store

import (
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/test/testkit/postgres"
)

func appendX(old string) string { return old + "x" }

func testBotValues(t *testing.T, s *DB) {
	values := s.Inbox.BotValues("bot")
	changed, stop := values.Watch("kept")
	defer stop()
	must(t, values.Update("kept", time.Hour, appendX))
	<-changed
	must(t, values.Update("kept", time.Hour, appendX))
	must(t, values.Update("expired", -time.Second, appendX))
	assertEqual(t, "the value", mustGet(values.Get(t.Context(), "kept")), "xx")
	assertEqual(t, "an expired value", mustGet(values.Get(t.Context(), "expired")), "")
	assertEqual(t, "another bot's value", mustGet(s.Inbox.BotValues("other").Get(t.Context(), "kept")), "")

	must(t, values.Update("new", time.Hour, appendX))
	assertEqual(t, "rows", mustGet(scanValue[int](queryRow(s.db, `SELECT count(*) FROM bot_values`))), 2)
}

func testBotValuesAcrossNodes(t *testing.T, _ *postgres.Server, url string) {
	nodes := []BotValues{joinCluster(t, url, "a").Inbox.BotValues("bot"), joinCluster(t, url, "b").Inbox.BotValues("bot")}
	var all sync.WaitGroup
	for _, values := range nodes {
		all.Go(func() {
			for range 25 {
				must(t, values.Update("key", time.Hour, appendX))
			}
		})
	}
	all.Wait()
	assertEqual(t, "the value", mustGet(nodes[0].Get(t.Context(), "key")), strings.Repeat("x", 50))
}
