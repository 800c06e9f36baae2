package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"errand/internal/agent"
	"errand/internal/channel"
	"errand/internal/core/run"
)

const (
	maxDownloads = 8
	// A download is tried a few times, within one timeout.
	downloadTries   = 3
	downloadTimeout = 5 * time.Minute
)

// Folder is where the attachments of a run's chat are, or is empty for a run from no chat.
func (s *Shelf) Folder(origin run.Origin) string {
	if origin.ReplyTo == nil {
		return ""
	}
	return filepath.Join(s.dir, digest(run.Key(origin.ReplyTo.Account, origin.ReplyTo.Chat)))
}

func (s *Shelf) folderOf(origin run.Origin, attachment channel.Attachment) string {
	if origin.ReplyTo == nil {
		return filepath.Join(s.dir, "kept", attachment.Ref)
	}
	return filepath.Join(s.Folder(origin), digest(attachment.Ref))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// Prefetch starts to download a run's attachments, since some platforms keep them for only minutes and
// the run may wait for longer. What fails is tried again, and reported, by Attachments.
func (s *Shelf) Prefetch(origin run.Origin) {
	if len(origin.Attachments) > 0 {
		s.working.Go(func() { _, _ = s.Attachments(s.life, origin) })
	}
}

// Attachments returns a run's attachments once they are all here. Those of a run from no chat have as
// their Ref an id from Keep.
func (s *Shelf) Attachments(ctx context.Context, origin run.Origin) ([]agent.File, error) {
	var all []agent.File
	for i, attachment := range origin.Attachments {
		file, err := s.attachment(ctx, origin, attachment)
		if err != nil {
			return nil, fmt.Errorf("get attachment %s: %w", cmp.Or(attachment.Name, fmt.Sprint(i+1)), err)
		}
		all = append(all, agent.File{Name: file.Name, MediaType: file.MediaType, Path: file.Path})
	}
	return all, nil
}

func (s *Shelf) attachment(ctx context.Context, origin run.Origin, attachment channel.Attachment) (channel.File, error) {
	if origin.ReplyTo == nil {
		return s.Kept(attachment.Ref)
	}
	folder := s.folderOf(origin, attachment)
	download := s.downloads.DoChan(folder, func() (any, error) {
		if file, err := s.find(folder); err == nil {
			return file, nil
		}
		return s.download(origin.ReplyTo.Account, attachment, folder)
	})
	select {
	case result := <-download:
		return result.Val.(channel.File), result.Err
	case <-ctx.Done():
		return channel.File{}, context.Cause(ctx)
	}
}

func (s *Shelf) download(account string, attachment channel.Attachment, folder string) (file channel.File, err error) {
	fetcher := s.fetcher(account)
	if fetcher == nil {
		return file, errors.New("errand.yaml no longer has the channel that it came on")
	}
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	ctx, cancel := context.WithTimeout(s.life, downloadTimeout)
	defer cancel()
	for try := 1; ; try++ {
		file, err = s.put(folder, func(w io.Writer) (string, error) {
			name, err := fetcher.Fetch(ctx, attachment, w)
			return cmp.Or(attachment.Name, name), err
		})
		refusal, refused := errors.AsType[*channel.Refusal](err)
		if err == nil || run.IsRefusal(err) || refused && refusal.Reason == channel.Rejected || try == downloadTries {
			return file, err
		}
		select {
		case <-time.After(time.Duration(try) * time.Second):
		case <-ctx.Done():
			return file, err
		}
	}
}
