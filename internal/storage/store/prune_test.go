package store

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/text/i18n"
)

const day = 24 * time.Hour

// chatRun stores a turn. Unless state is empty, the turn has ended and its answer's delivery is in that
// state.
func chatRun(t *testing.T, s *DB, program string, state domain.DeliveryState) (id string) {
	t.Helper()
	record := run.Run{ID: s.Runs.NewID(), Agent: "echo", Prompt: strings.Repeat("x", 1000), Program: program, Origin: run.Origin{ReplyTo: &run.Destination{}}}
	core := run.New(record, nil, run.Env{Phrases: i18n.For("en")}, time.Now())
	if state != "" {
		must(t, core.Apply(run.Cancel{}, time.Now()))
	}
	change, _ := core.Unsaved()
	_, err := s.Runs.Create("key of "+record.ID, change)
	must(t, err)
	if state != "" && state != domain.DeliveryDue {
		must(t, s.Deliveries.Save(domain.Delivery{Message: change.Messages[0], State: state, Ended: time.Now()}))
	}
	return record.ID
}

func countRows(t *testing.T, s *DB, table string) int {
	t.Helper()
	n, err := scanValue[int](queryRow(s.db, `SELECT count(*) FROM `+table))
	must(t, err)
	return n
}

func TestPruneKeepsUnfinishedWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(t.TempDir())
		must(t, err)
		defer s.Close()
		for _, id := range []string{"published", "in use", "unused"} {
			must(t, s.Flows.SaveProgram(domain.Program{ID: id}))
		}
		_, _, err = s.Flows.Publish("flow", "published")
		must(t, err)
		must(t, s.Schedules.Save([]domain.Schedule{{Name: "daily"}}))
		must(t, s.Schedules.SaveTicks([]domain.Tick{{Schedule: "daily", At: time.Now()}, {Schedule: "daily", At: time.Now().Add(day)}}))
		kept := []string{chatRun(t, s, "in use", ""), chatRun(t, s, "", domain.DeliveryDue), chatRun(t, s, "", domain.DeliveryHeld)}
		for range 2*pruneBatch + 1 {
			chatRun(t, s, "unused", domain.DeliveryAccepted)
		}
		chatRun(t, s, "", domain.DeliveryDead)
		time.Sleep(40 * day)
		kept = append(kept, chatRun(t, s, "", domain.DeliveryAccepted))

		mustGet(s.Prune(t.Context(), 0))
		if runs, keys := countRows(t, s, "runs"), countRows(t, s, "inbox"); runs != 2*pruneBatch+6 || keys != 1 {
			t.Errorf("with no retention there are %d runs and %d keys", runs, keys)
		}
		mustGet(s.Prune(t.Context(), 30*day))
		for _, id := range kept {
			_, err := s.Runs.Get(id)
			must(t, err)
		}
		for table, want := range map[string]int{"runs": 4, "steps": 4, "deliveries": 4, "(SELECT DISTINCT run FROM events)": 4, "programs": 2, "ticks": 1} {
			if got := countRows(t, s, table); got != want {
				t.Errorf("%s has %d rows, want %d", table, got, want)
			}
		}
	})
}

func TestRetentionBoundsTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(t.TempDir())
		must(t, err)
		defer s.Close()
		var pages []int
		for range 8 {
			for range 100 {
				chatRun(t, s, "", domain.DeliveryAccepted)
			}
			time.Sleep(20 * day)
			mustGet(s.Prune(t.Context(), 30*day))
			n, err := scanValue[int](queryRow(s.db, `PRAGMA page_count`))
			must(t, err)
			pages = append(pages, n)
		}
		if pages[7] > pages[2]*11/10 {
			t.Errorf("the database keeps growing: %v pages", pages)
		}
	})
}

func TestPruneForgetsIdleConversations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openStore(t, t.TempDir())
		defer s.Close()
		remember := func(conversation string) {
			must(t, s.Conversations.Choose(conversation, domain.Target{Agent: "echo"}))
			must(t, s.Conversations.SaveSession(conversation+"/echo/0", agent.Session{ID: "session"}))
		}
		turn := func(conversation string) {
			origin := run.Origin{Conversation: conversation}
			state := run.New(run.Run{ID: s.Runs.NewID(), Agent: "echo", Origin: origin}, nil, run.Env{}, time.Now())
			must(t, state.Apply(run.Cancel{}, time.Now()))
			change, _ := state.Unsaved()
			mustGet(s.Runs.Create("", change, AppendHistory{Session: conversation + "/echo/0"}))
		}
		for i := range pruneBatch + 1 {
			remember(fmt.Sprint("responses/", i))
			turn(fmt.Sprint("responses/", i))
		}
		remember("chat/bot/ann/")
		turn("chat/bot/ann/")
		unfinished := mustGet(s.Runs.Create("", newChange(s.Runs.NewID())))
		must(t, s.Conversations.SaveSession(unfinished+"/step/1", agent.Session{ID: "session"}))
		time.Sleep(40 * day)
		turn("chat/bot/ann/")
		must(t, s.Conversations.Choose("chat/bot/bob/", domain.Target{Agent: "echo"})) // and no run yet

		removed := mustGet(s.Prune(t.Context(), 30*day))
		assertEqual(t, "removed", removed, map[string]int{"runs": pruneBatch + 2, "sessions": pruneBatch + 1, "histories": pruneBatch + 1, "conversations": pruneBatch + 1})
		assertEqual(t, "conversations", mustGet(list(s.db, scanValue[string], `SELECT key FROM conversations ORDER BY key`)), []string{"chat/bot/ann/", "chat/bot/bob/"})
		assertEqual(t, "sessions", mustGet(list(s.db, scanValue[string], `SELECT key FROM sessions ORDER BY key`)), []string{unfinished + "/step/1", "chat/bot/ann//echo/0"})
		assertEqual(t, "history", countRows(t, s, "history"), 2)
	})
}
