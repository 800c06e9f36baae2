package channel

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestMemoryValuesExpire(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var m MemoryValues
		add := func(key string) { _ = m.Update(key, time.Minute, func(old string) string { return old + "x" }) }
		changed, stop := m.Watch("key")
		add("key")
		add("key")
		<-changed
		stop()
		if value, _ := m.Get(t.Context(), "key"); value != "xx" {
			t.Errorf("got %q", value)
		}
		time.Sleep(2 * time.Minute)
		value, _ := m.Get(t.Context(), "key")
		add("other")
		if value != "" || len(m.byKey) != 1 || len(m.watchers) != 0 {
			t.Errorf("got %q, with %d values and %d watchers", value, len(m.byKey), len(m.watchers))
		}
	})
}
