package wecom

import (
	"context"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"io"

	"errand/internal/channel"
)

const (
	maxFileBytes  = 20 << 20
	maxImageBytes = 10 << 20
	// chunkSize is half of what WeCom allows, because the frames of all chats wait while a chunk is written.
	// The largest file then needs 80 of the 100 chunks that an upload may have.
	chunkSize = 256 << 10
)

type uploadInit struct {
	Type        string `json:"type"`
	Filename    string `json:"filename"`
	TotalSize   int64  `json:"total_size"`
	TotalChunks int64  `json:"total_chunks"`
	MD5         string `json:"md5"`
}

type uploadChunk struct {
	UploadID string `json:"upload_id"`
	Index    int64  `json:"chunk_index"`
	Data     []byte `json:"base64_data"`
}

type uploadFinish struct {
	UploadID string `json:"upload_id"`
}

// upload sends a file to WeCom, and returns the message that shows the file. The upload itself shows nothing
// in the chat, so every error is a Refusal.
func upload(ctx context.Context, conn *connection, f *channel.File) (outgoingMessage, error) {
	kind := "file"
	if (f.MediaType == "image/png" || f.MediaType == "image/jpeg") && f.Size <= maxImageBytes {
		kind = "image"
	}
	id, err := uploadChunks(ctx, conn, f, kind)
	if err != nil {
		return outgoingMessage{}, channel.AsRefusal(fmt.Errorf("upload %s: %w", f.Name, err))
	}
	if kind == "image" {
		return outgoingMessage{MsgType: kind, Image: &uploadedMedia{id}}, nil
	}
	return outgoingMessage{MsgType: kind, File: &uploadedMedia{id}}, nil
}

func uploadChunks(ctx context.Context, conn *connection, f *channel.File, kind string) (mediaID string, err error) {
	file, err := channel.OpenFile(f)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := md5.New()
	if _, err := io.CopyN(sum, file, f.Size); err != nil {
		return "", fileReadError(err)
	}

	chunks := (f.Size + chunkSize - 1) / chunkSize
	initReceipt, err := conn.roundTrip(ctx, newRequest(cmdUploadInit, uploadInit{kind, f.Name, f.Size, chunks, hex.EncodeToString(sum.Sum(nil))}))
	if err != nil {
		return "", err
	}
	buffer := make([]byte, min(f.Size, chunkSize))
	for i := range chunks {
		data := buffer[:min(f.Size-i*chunkSize, chunkSize)]
		if _, err := file.ReadAt(data, i*chunkSize); err != nil {
			return "", fileReadError(err)
		}
		if err := conn.call(ctx, newRequest(cmdUploadChunk, uploadChunk{initReceipt.id, i, data})); err != nil {
			return "", err
		}
	}
	finished, err := conn.roundTrip(ctx, newRequest(cmdUploadFinish, uploadFinish{initReceipt.id}))
	return finished.id, err
}

func fileReadError(err error) error {
	return channel.Refuse(channel.Rejected, fmt.Errorf("it can no longer be read in full: %w", err))
}
