package e2e

import "testing"

func TestResumeBringsBackTheProjectAndItsCheckout(t *testing.T) {
	t.Parallel()
	chat := fakeTelegram(t)
	srv := newRepository(t, shellAgent+"projects: {shop: {repo: .}, docs: {repo: .}}\n"+chat.channelConfig("project: shop, offers: [docs]")).serveHealthy()
	chat.reply(userAlice, "echo kept >a.txt", "1 file")
	chat.reply(userAlice, "/project docs", "docs")
	chat.reply(userAlice, "echo has $(ls) nothing", "has nothing")
	srv.awaitDelivered(srv.awaitRuns(2)...)
	wantContains(t, chat.reply(userAlice, "/sessions", "/resume"), "docs, current", "shop")
	wantContains(t, chat.reply(userAlice, "/resume 1", "Back in session 1"), "shop", "errand/")
	chat.reply(userAlice, "cat a.txt", "kept")
	wantContains(t, chat.reply(userAlice, "/status", "Session 1"), "shop")
}
