package telegram

import (
	"cmp"
	"slices"

	"errand/internal/channel"
)

// media has the fields of a message other than text. An animation also has its Document set.
type media struct {
	Photo                         []remoteFile // These are the sizes of one picture.
	Document, Voice, Audio, Video *remoteFile
	VideoNote                     *remoteFile `json:"video_note"`

	Sticker, Location, Contact, Poll, Dice, Story, Checklist present
	RichMessage                                              present `json:"rich_message"`
}

type remoteFile struct {
	ID        string `json:"file_id"`
	Name      string `json:"file_name"`
	MediaType string `json:"mime_type"`
	Size      int64  `json:"file_size"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
}

func (m *media) attachments() (found []channel.Attachment) {
	add := func(f *remoteFile, defaultType string) {
		if f != nil && f.ID != "" {
			found = append(found, channel.Attachment{Ref: f.ID, Name: f.Name, MediaType: cmp.Or(f.MediaType, defaultType), Size: f.Size})
		}
	}
	if len(m.Photo) > 0 {
		largest := slices.MaxFunc(m.Photo, func(a, b remoteFile) int { return cmp.Compare(a.Width+a.Height, b.Width+b.Height) })
		add(&largest, "image/jpeg")
	}
	add(m.Document, "")
	add(m.Voice, "audio/ogg")
	add(m.Audio, "")
	add(m.Video, "video/mp4")
	add(m.VideoNote, "video/mp4")
	return found
}

func (m *media) unsupported() string {
	for _, kind := range [...]struct {
		present present
		name    string
	}{
		{m.Sticker, "sticker"}, {m.Location, "location"}, {m.Contact, "contact"}, {m.Poll, "poll"}, {m.Dice, "dice"},
		{m.Story, "story"}, {m.Checklist, "checklist"}, {m.RichMessage, "rich message"},
	} {
		if kind.present {
			return kind.name
		}
	}
	return ""
}
