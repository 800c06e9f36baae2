package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
)

// A FileDiff is the change of one file, for a person to read.
type FileDiff struct {
	FileChange
	// Status is git's letter: A, D, M, R, or T for a change of type, such as from a file to a link.
	Status byte
	// OldMode and Mode are in octal, and all zeros where the file does not exist.
	OldMode, Mode string
	// Hunks is the patch from its first @@ line on. It is empty if it was left out, or if no line has changed.
	Hunks string
}

// A HunkLimit says which files get their hunks.
type HunkLimit struct {
	// Path, unless it is empty, is the only file that gets them.
	Path string
	// PerFile and Total are in bytes.
	PerFile, Total int
}

// FileDiffs compares two trees, file by file. A file gets all of its hunks, or none.
func (r Repo) FileDiffs(ctx context.Context, from, to string, limit HunkLimit) (files []FileDiff, err error) {
	if from == to {
		return nil, nil
	}
	_, err = r.command("diff-tree", "-r", "-z", "--find-renames", "--raw", "--numstat", "--patch", from, to).run(ctx, r.Procs, func(out io.Reader) error {
		reader := bufio.NewReader(out)
		files = readRaw(reader)
		var counts Diff
		if counts.readCounts(reader); len(counts.Files) != len(files) {
			return errors.New("git's list of changed files is incomplete")
		}
		for i := range files {
			files[i].FileChange = counts.Files[i]
		}
		return readHunks(reader, files, limit)
	})
	return files, err
}

// readRaw reads the output of --raw: ":OLD_MODE MODE OLD_ID ID STATUS", and one path, or two for a rename.
func readRaw(from *bufio.Reader) (files []FileDiff) {
	for startsWith(from, ":") {
		fields := strings.Fields(readRecord(from)[1:])
		if len(fields) < 5 {
			break
		}
		file := FileDiff{OldMode: fields[0], Mode: fields[1], Status: fields[4][0]}
		if readRecord(from); file.Status == 'R' {
			readRecord(from)
		}
		files = append(files, file)
	}
	return files
}

// readHunks reads a patch, which has the files in the same order. It stops early once no more hunks are wanted.
func readHunks(from *bufio.Reader, files []FileDiff, limit HunkLimit) error {
	for i := range files {
		file, room := &files[i], min(limit.PerFile, limit.Total)
		if limit.Path != "" && file.Path != limit.Path {
			room = 0
		}
		hunks, fits := readSection(from, room)
		if file.Status == 'T' { // git shows a removal and then an addition
			added, alsoFits := readSection(from, room-len(hunks))
			hunks, fits = hunks+added, fits && alsoFits
		}
		if fits {
			file.Hunks, limit.Total = hunks, limit.Total-len(hunks)
		}
		if limit.Total == 0 || file.Path == limit.Path {
			return errEnough
		}
	}
	return nil
}

// readSection reads from one "diff --git" line up to the next. It returns the hunks, if they fit into room bytes.
func readSection(from *bufio.Reader, room int) (_ string, fits bool) {
	var hunks bytes.Buffer
	inHunks, atLineStart, fits := false, true, true
	for isFirst := true; isFirst || !atLineStart || !startsWith(from, "diff --git "); isFirst = false {
		inHunks = inHunks || atLineStart && startsWith(from, "@@")
		piece, err := from.ReadSlice('\n')
		if inHunks {
			if fits = fits && hunks.Len()+len(piece) <= room; fits {
				hunks.Write(piece)
			}
		}
		if atLineStart = err == nil; err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			break // the exit code tells of an early end
		}
	}
	return hunks.String(), fits
}

func startsWith(from *bufio.Reader, prefix string) bool {
	start, _ := from.Peek(len(prefix))
	return string(start) == prefix
}
