package config

import "testing"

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
