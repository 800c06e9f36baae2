package a2a

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
)

const textType, jsonType = "text/plain", "application/json"

func (e *endpoint) card() *sdk.AgentCard {
	card := &sdk.AgentCard{
		Name: e.name, Version: e.Version,
		SupportedInterfaces:  []*sdk.AgentInterface{sdk.NewAgentInterface(e.base+"/a2a/"+url.PathEscape(e.name), sdk.TransportProtocolJSONRPC)},
		Capabilities:         sdk.AgentCapabilities{Streaming: true},
		SecuritySchemes:      sdk.NamedSecuritySchemes{"token": sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: sdk.SecurityRequirementsOptions{{"token": {}}},
	}
	skill := sdk.AgentSkill{ID: e.name, Name: e.name}
	if f := e.entry.Flow; f != nil {
		card.Description, card.Version = cmp.Or(f.Description, "Runs the flow "+f.Name+"."), strconv.Itoa(e.entry.Version)
		card.DefaultInputModes, card.DefaultOutputModes = []string{jsonType, textType}, []string{jsonType, textType}
		skill.Description, skill.Tags = card.Description, []string{"flow"}
		if f.TakesFiles {
			card.DefaultInputModes = append(card.DefaultInputModes, "*/*")
		}
		if f.Inputs != nil { // A card has no field for a schema, and it is a model that reads the description.
			skill.Description += "\n\nSend one JSON object that fits this JSON Schema: " + string(f.Inputs.JSON)
		}
	} else {
		card.Description = cmp.Or(e.agent.Description, "Answers as the agent "+e.name+".")
		card.DefaultInputModes, card.DefaultOutputModes = []string{textType, "*/*"}, []string{textType}
		skill.Description, skill.Tags = card.Description, []string{"agent"}
	}
	card.Skills = []sdk.AgentSkill{skill}
	return card
}

// baseURL returns the address at which the client has reached the server.
func (d *Deps) baseURL(r *http.Request) string {
	if public := d.Access.Config().URL; public != "" {
		return strings.TrimSuffix(public, "/")
	}
	if r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
