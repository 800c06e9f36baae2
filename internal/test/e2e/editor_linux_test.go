package e2e

import (
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/test/testkit/outside"
)

func TestAnEditorOnTheOfficialSDK(t *testing.T) {
	t.Parallel()
	outside.Node(t)
	chat := fakeTelegram(t)
	f := newRepository(t, shellAgent+"  coder: "+acpEntry("tools: [ask]", acptest.Images)+"\n"+annConfig+
		"offers: [coder, bot, shop]\napprovers: asker\nprojects: {shop: {repo: .}}\n"+chat.channelConfig("agent: coder"))
	srv := f.serveHealthy()
	chat.reply(userAlice, "@@tool grep hits @@say from-chat", "from-chat")
	chat.reply(userBob, "@@say private-words", "private-words")

	f.env = append(f.env, "ERRAND_URL="+srv.url, "ERRAND_TOKEN="+srv.actAs("ann").authorization[len("Bearer "):])
	wantEqual(t, "the script's exit code", f.startScript("acp_editor.mjs", binary, "chat/"+userAlice).wait(), 0)
}
