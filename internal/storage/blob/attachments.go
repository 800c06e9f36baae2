package blob

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	maxDownloads = 8
	// A download is tried a few times, within one timeout.
	downloadTries   = 3
	downloadTimeout = 5 * time.Minute
)

// ChatFolder returns the folder with the attachments of a run's chat, or "" if the run has no chat.
func (s *Store) ChatFolder(origin run.Origin) string {
	if origin.ReplyTo == nil {
		return ""
	}
	return filepath.Join(s.dir, digest(run.Key(origin.ReplyTo.Account, origin.ReplyTo.Chat)))
}

func (s *Store) attachmentFolder(origin run.Origin, attachment channel.Attachment) string {
	if origin.ReplyTo == nil {
		return filepath.Join(s.uploadFolder(origin.Person()), attachment.Ref)
	}
	return filepath.Join(s.ChatFolder(origin), digest(attachment.Ref))
}

func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// Prefetch starts to download a run's attachments, since some platforms keep them for only minutes and
// the run may wait for longer. Attachment retries a failed download, and reports its error.
func (s *Store) Prefetch(origin run.Origin) {
	for _, attachment := range origin.Attachments {
		s.wg.Go(func() { _, _ = s.Attachment(s.ctx, origin, attachment) })
	}
}

// Uploads returns a person's uploads as the attachments of a run that has no chat.
func (s *Store) Uploads(of identity.Person, ids []string) (attachments []channel.Attachment, err error) {
	if len(ids) > MaxCount {
		return nil, errs.Refuse(errs.ErrTooLarge, "a run can be given at most %d files", MaxCount)
	}
	for _, id := range ids {
		file, err := s.Get(of, id)
		if err != nil {
			return nil, err
		}
		attachments = append(attachments, channel.Attachment{Ref: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size})
	}
	return attachments, nil
}

// Attachment waits until one of a run's attachments is downloaded, and returns it. For a run without a chat, its
// Ref is an id from Put.
func (s *Store) Attachment(ctx context.Context, origin run.Origin, attachment channel.Attachment) (channel.File, error) {
	file, err := s.attachment(ctx, origin, attachment)
	if err != nil {
		err = fmt.Errorf("get attachment %s: %w", cmp.Or(attachment.Name, fmt.Sprint(slices.Index(origin.Attachments, attachment)+1)), err)
	}
	return file, err
}

func (s *Store) attachment(ctx context.Context, origin run.Origin, attachment channel.Attachment) (channel.File, error) {
	if origin.ReplyTo == nil {
		return s.Get(origin.Person(), attachment.Ref)
	}
	folder := s.attachmentFolder(origin, attachment)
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

func (s *Store) download(account string, attachment channel.Attachment, folder string) (file channel.File, err error) {
	fetcher := s.fetcher(account)
	if fetcher == nil {
		return file, errors.New("errand.yaml no longer has the channel that it came on")
	}
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	ctx, cancel := context.WithTimeout(s.ctx, downloadTimeout)
	defer cancel()
	for try := 1; ; try++ {
		var partial string
		partial, err = s.writePartial(filepath.Dir(folder), &s.quota, func(w io.Writer) (string, error) {
			name, err := fetcher.Fetch(ctx, attachment, w)
			return cmp.Or(attachment.Name, name), err
		})
		if err == nil {
			return s.commitAndShare(partial, folder)
		}
		refusal, refused := errors.AsType[*channel.Refusal](err)
		if errs.IsRefusal(err) || refused && refusal.Reason == channel.Rejected || try == downloadTries {
			return file, err
		}
		select {
		case <-time.After(time.Duration(try) * time.Second):
		case <-ctx.Done():
			return file, err
		}
	}
}
