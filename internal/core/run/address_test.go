package run_test

import (
	"testing"

	"errand/internal/core/message"
	"errand/internal/core/run"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]message.Address{
		"tg/-50":                      {Chat: "-50"},
		"tg/-50/12":                   {Chat: "-50", Thread: "12"},
		"code/ann/shop#12":            {Chat: "ann/shop#12"},
		"code/team/sub/shop!3/77":     {Chat: "team/sub/shop!3", Thread: "77"},
		"ding/cidAb%2FC+d==":          {Chat: "cidAb/C+d=="},
		"bridge/spaces%2FA/threads/B": {Chat: "spaces/A", Thread: "threads/B"},
	} {
		if to, ok := run.ParseAddress(address); !ok || to.Address != want || to.String() != address {
			t.Errorf("%s gave %+v, which is written %s", address, to.Address, to)
		}
	}
	for _, address := range []string{"tg", "tg/", "tg//12"} {
		if _, ok := run.ParseAddress(address); ok {
			t.Errorf("%s is accepted", address)
		}
	}
}
