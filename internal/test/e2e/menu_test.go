package e2e

import (
	"slices"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/discord/discordtest"
	"errand/internal/channel/telegram/telegramtest"
)

func TestAnAgentsCommandsAreInThePlatformsMenus(t *testing.T) {
	t.Parallel()
	phone, discord := fakeTelegram(t), discordtest.New()
	telegram, team := phone.Platform.(*telegramtest.Server), chatPlatform{discord, t, discordtest.Keys(channeltest.Serve(t, discord))}
	keys := "agent: bot, admins: [" + userAlice + "]"
	srv := newFixture(t, botConfig(acpEntry("agent_commands: [compact]", acptest.Controls))+
		"channels:\n  phone: "+phone.channelEntry(keys)+"\n  team: "+team.channelEntry(keys)).serveHealthy()
	awaitMenu := func(end string, menu func() []string) {
		t.Helper()
		pollUntil(t, "a menu ends with "+end, func() bool { return strings.HasSuffix(strings.Join(menu(), " "), end) })
	}

	// The agent lists its commands in its first turn.
	team.Say(userAlice, "@@say Hello.")
	phone.Say(userAlice, "@@say Hello.")
	awaitMenu("web pair help compact logout", func() []string { return telegram.Menu(userAlice, userAlice) })
	phone.Post(channeltest.Post{User: userBob, Chat: phone.Group(), Text: "/status"})
	awaitMenu("web help compact", func() []string { return telegram.Menu(phone.Group(), userBob) })
	wantEqual(t, "an outsider's commands", len(telegram.Menu(phone.Group(), userOutsider)), 0)

	awaitMenu("web help compact", discord.Menu)
	wantEqual(t, "Errand's first command", slices.Index(discord.Menu(), "new"), 0)
	discord.UseCommand(userBob, team.Group(), "compact", "@@say Compacted.")
	team.awaitText(team.Group(), "Compacted.")
	wantEqual(t, "the prompt", srv.awaitSettled(srv.awaitRuns(3)[2]).Prompt, "/compact @@say Compacted.")
	discord.UseCommand(userBob, userBob, "whoami", "")
	team.awaitText(userBob, "team/"+userBob)
	pollUntil(t, "both commands are acknowledged", func() bool { return discord.AcknowledgedClicks() == 2 })
}
