package e2e

import (
	"archive/zip"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"errand/internal/client"
)

func TestSearchAndUsageAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents:\n  bot: {kind: echo}\nretention: 0s\nzone: Asia/Kathmandu\npeople:\n  ann: {}\n")
	backup, err := zip.OpenReader("testdata/released/1/backup.zip")
	check(t, err)
	defer backup.Close()
	check(t, os.CopyFS(f.dataDir(), backup))
	srv := f.serve()
	ann := srv.actAs("ann")
	srv.awaitSettled(ann.create("POST /api/runs", `{"agent": "bot", "prompt": "my own orders"}`))
	srv.awaitSettled(actor{srv, "owner", "Bearer " + token}.create("POST /api/runs", `{"agent": "echo", "prompt": "a second agent"}`))
	srv.awaitSettled(srv.startTurn("", strings.Repeat("long ", 1000)+"\x1b[2J drop_orders_table"))
	for range 64 { // so that a batch is indexed
		srv.awaitSettled(srv.startTurn("", "filler"))
	}

	stdout, _ := f.run(0, "runs", "--search", "Order")
	wantContains(t, stdout, "drop_«order»s_table", "my own «order»s")
	wantEqual(t, "escapes", strings.Count(stdout, "\x1b"), 0)
	stdout, _ = f.run(0, "runs", "--search", "好 past")
	wantContains(t, stdout, "你«好», from the «past»")
	own := ann.want(http.StatusOK, "GET /api/runs?search=order", "")
	wantContains(t, own, `"passage":{"field":"prompt","parts":[{"text":"my own "},{"text":"order","match":true},{"text":"s"}]}`)
	wantEqual(t, "a member's results", strings.Count(own, `"passage"`), 1)

	usage := func(query string) client.Page[client.Usage] {
		return decodeBody[client.Page[client.Usage]](t, srv.request("GET", "/api/usage?"+query, ""), http.StatusOK)
	}
	days := usage("by_day=true").Items
	wantEqual(t, "several days", days[0].Day < days[len(days)-1].Day, true)
	for _, query := range []string{"by_day=true", "by_day=false"} {
		whole := usage(query).Items
		wantEqual(t, "several pages", len(whole) > 2, true)
		for limit := 1; limit <= 2; limit++ {
			page := usage(fmt.Sprint(query, "&limit=", limit))
			paged := page.Items
			for page.Next != "" {
				page = usage(fmt.Sprint(query, "&limit=", limit, "&cursor=", url.QueryEscape(page.Next)))
				paged = append(paged, page.Items...)
			}
			if !slices.Equal(paged, whole) {
				t.Errorf("%s in pages of %d: got %v, want %v", query, limit, paged, whole)
			}
		}
	}
}
