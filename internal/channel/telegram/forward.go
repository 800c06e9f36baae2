package telegram

import (
	"cmp"
	"strings"

	"errand/internal/channel"
)

// forwardFields are the fields of a message that say where it was forwarded from.
type forwardFields struct {
	Origin *forwardOrigin `json:"forward_origin"`

	// A self-hosted server older than Bot API 7.0 sends these fields instead.
	ForwardDate int64  `json:"forward_date"`
	ForwardUser user   `json:"forward_from"`
	ForwardName string `json:"forward_sender_name"`
	ForwardChat chat   `json:"forward_from_chat"`
}

type forwardOrigin struct {
	User user `json:"sender_user"`
	// Name is set for a user who hides their account.
	Name    string `json:"sender_user_name"`
	Group   chat   `json:"sender_chat"`
	Channel chat   `json:"chat"`
}

// forward returns nil if the message was not forwarded.
func (f forwardFields) forward() *channel.Forward {
	if f == (forwardFields{}) {
		return nil
	}
	origin := cmp.Or(f.Origin, &forwardOrigin{User: f.ForwardUser, Name: f.ForwardName, Channel: f.ForwardChat})
	author := cmp.Or(strings.TrimSpace(origin.User.FirstName+" "+origin.User.LastName), origin.Name, origin.Group.Title, origin.Channel.Title)
	if author == "" && origin.User.ID != 0 {
		author = formatID(origin.User.ID)
	}
	return &channel.Forward{Author: author}
}
