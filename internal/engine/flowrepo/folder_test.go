package flowrepo

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"errand/internal/core/errs"
)

func TestSaveAndRemoveRequireTheCurrentRevision(t *testing.T) {
	folder := NewFolder(t.TempDir())
	first, err := folder.Save("a", "steps: []\n", "")
	if err != nil {
		t.Fatal(err)
	}
	second, err := folder.Save("a", "steps: [] # edited\n", first.Revision)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := folder.Save("a", "steps: []\n", first.Revision); !errors.Is(err, errs.ErrConflict) {
		t.Errorf("Save with an old revision: got %v, want a conflict", err)
	}
	if err := folder.Remove("a", first.Revision); !errors.Is(err, errs.ErrConflict) {
		t.Errorf("Remove with an old revision: got %v, want a conflict", err)
	}
	if err := folder.Remove("a", second.Revision); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(filepath.Dir(first.Path)); err != nil || len(left) > 0 {
		t.Errorf("the folder holds %v, %v, want nothing", left, err)
	}
}
