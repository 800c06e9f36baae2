package config

import (
	"os"
	"path/filepath"
	"testing"
)

func TestTheOriginOfAFolder(t *testing.T) {
	const fork = "[remote \"fork\"]\n\turl = https://example.com/eve/shop\n"
	for settings, want := range map[string]string{
		fork + "[remote \"origin\"]\r\n\tpushurl = other\r\n\turl = https://ann:token@example.com/ann/shop.git\r\n": "https://example.com/ann/shop.git",
		"[remote \"origin\"]\n\turl = git@example.com:ann/shop.git\n":                                               "example.com:ann/shop.git",
		"[remote \"origin\"]\n" + fork: "",
	} {
		folder := t.TempDir()
		if err := os.WriteFile(filepath.Join(folder, "config"), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := originOf(folder); got != want {
			t.Errorf("%q has the origin %q, want %q", settings, got, want)
		}
	}
}

func TestAnIssueWorksOnTheProjectOfItsRepository(t *testing.T) {
	c := &Config{
		Project:  "docs",
		Channels: map[string]*Channel{"code": {Project: "shop", Offers: []string{"coder", "docs"}}},
		Projects: map[string]*Project{
			"shop": {Forge: "code", ForgeRepo: "ann/shop"}, "docs": {Forge: "code", ForgeRepo: "ann/docs"}, "payroll": {Forge: "code", ForgeRepo: "ann/payroll"},
		},
	}
	for chat, want := range map[string]string{"ann/shop#1": "shop", "ann/docs#1": "docs", "ann/docs!2": "docs", "ann/docs": "docs", "ann/payroll#1": "shop"} {
		if got := c.ProjectOf("code", chat); got != want {
			t.Errorf("%s works on %q, want %q", chat, got, want)
		}
	}
	if got := c.ProjectOf("", ""); got != "docs" {
		t.Errorf("an event from no channel works on %q, want the default project", got)
	}
}
