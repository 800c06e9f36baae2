package e2e

import (
	"crypto/rand"
	"database/sql"
	"encoding/base32"
	byteorder "encoding/binary"
	"fmt"
	"math/bits"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"errand/internal/storage/store"
)

const (
	storedPeople = 10_000
	// storedSpan is shorter than every retention period, and than the period that /usage covers.
	storedSpan = 29 * 24 * time.Hour
	// fillBatch is how many runs are written at once. Batches interleave the tables' pages, as real use does.
	fillBatch = 1000
)

func storedPerson(n int) string { return fmt.Sprint(7_000_000 + n) }

// storedID returns the run id that the store would have generated at the given time.
func storedID(at time.Time) string {
	id := append(byteorder.BigEndian.AppendUint64(nil, uint64(at.UnixMilli())<<16), 0, 0)
	return base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").EncodeToString(id)
}

// newTextSource returns a function that makes up texts as long as benchText, which also end with "Done.". Their
// words follow Zipf's law over a vocabulary of 100,000, and rarer words are longer.
func newTextSource() func() string {
	ranks := mathrand.NewZipf(mathrand.New(mathrand.NewPCG(1, 2)), 1.05, 2, 99_999)
	return func() string {
		var text []byte
		for len(text) < len(benchText) {
			rank := ranks.Uint64()
			letters := mathrand.NewPCG(rank, 0)
			for range 2 + bits.Len64(rank)/3 {
				text = append(text, byte('a'+letters.Uint64()%26))
			}
			text = append(text, ' ')
		}
		return string(text[:len(benchText)-len(" Done.")]) + " Done."
	}
}

// fill runs one turn on the server, and then copies that turn's rows until the database has the given number
// of runs. Person 0 owns 1% of the runs, and the other people share the rest. Each copy has its own prompt and
// answer. The server then indexes them. fill returns the database's size in bytes, and how long indexing took.
func (f benchFixture) fill(runs int) (size int64, indexing time.Duration) {
	srv := f.serveHealthy()
	post := f.chat.Say("987654321987654321", benchText)
	id := srv.awaitRuns(1)[0]
	srv.awaitDelivered(id)
	srv.terminate()

	file := filepath.Join(f.dir, "../data", store.FileName)
	db, err := sql.Open("sqlite", file)
	check(f.t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	exec := func(statement string, args ...any) {
		_, err := db.Exec(statement, args...)
		check(f.t, err)
	}
	exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000; PRAGMA temp_store = MEMORY;
		CREATE TEMP TABLE copies (run, person, message, prompt, answer, age)`)
	var copiers []string
	for _, table := range []string{"runs", "steps", "events", "inbox", "deliveries"} {
		exec(fmt.Sprintf(`CREATE TEMP TABLE first_%s AS SELECT * FROM %[1]s`, table))
		copiers = append(copiers, f.copyStatement(db, table, map[string]string{"run": id, "person": post.User, "message": post.ID, "answer": benchText}))
	}

	now, newText := time.Now(), newTextSource()
	for i := 1; i < runs; {
		exec(`BEGIN; DELETE FROM copies`)
		for end := min(runs, i+fillBatch); i < end; i++ {
			age, person := storedSpan/time.Duration(runs)*time.Duration(runs-i), 1+i%(storedPeople-1)
			if i%100 == 0 {
				person = 0
			}
			exec(`INSERT INTO copies VALUES (?, ?, ?, ?, ?, ?)`, storedID(now.Add(-age)), storedPerson(person), rand.Text(), newText(), newText(), age.Microseconds())
		}
		exec(strings.Join(copiers, ";") + `; COMMIT`)
	}
	check(f.t, db.Close())

	// Sync the file. Otherwise the system would still be writing it during the measurements.
	written, err := os.OpenFile(file, os.O_RDWR, 0)
	check(f.t, err)
	defer written.Close()
	check(f.t, written.Sync())

	began := time.Now()
	srv = f.serveHealthy()
	db, err = sql.Open("sqlite", file+"?_pragma=busy_timeout(10000)")
	check(f.t, err)
	defer db.Close()
	for isIndexed := false; !isIndexed; time.Sleep(time.Second) { // less than one batch stays unindexed
		check(f.t, db.QueryRow(`SELECT count(*) < 64 FROM (SELECT 1 FROM runs WHERE NOT is_indexed AND ended > 0 LIMIT 64)`).Scan(&isIndexed))
	}
	check(f.t, db.Close())
	indexing = time.Since(began)
	page, err := srv.api.Runs(f.t.Context(), "", "", 2)
	check(f.t, err)
	wantEqual(f.t, "events of a copy", len(srv.events(page.Items[1].ID)), len(srv.events(id)))
	f.timeAnswer(storedPerson(0), "/usage", fmt.Sprintf(english.UsageLine, "`echo`", (runs-1)/100, 0, 0))
	srv.terminate()
	info, err := written.Stat()
	check(f.t, err)
	return info.Size(), indexing
}

// copyStatement returns a statement that copies a table's first rows once for each row of the table "copies". The
// statement moves times back by the copy's age. originals maps a column of "copies" to the text that the
// column replaces.
func (f benchFixture) copyStatement(db *sql.DB, table string, originals map[string]string) string {
	var columns string
	check(f.t, db.QueryRow(`SELECT group_concat(name, ' ' ORDER BY cid) FROM pragma_table_info(?)`, table).Scan(&columns))
	var values []string
	for column := range strings.FieldsSeq(columns) {
		value := "f." + column
		condition := func(condition string) (found bool) {
			check(f.t, db.QueryRow(fmt.Sprintf(`SELECT count(*) > 0 FROM first_%s f WHERE %s`, table, condition)).Scan(&found))
			return found
		}
		if condition("f." + column + " BETWEEN 1e15 AND 1e16 AND typeof(f." + column + ") = 'integer'") {
			value = "max(0, " + value + " - c.age)"
		}
		for name, original := range originals {
			if condition(fmt.Sprintf("instr(f.%s, '%s')", column, original)) {
				value = fmt.Sprintf("replace(%s, '%s', c.%s)", value, original, name)
			}
		}
		if column == "prompt" {
			value = "c.prompt"
		}
		values = append(values, value)
	}
	return fmt.Sprintf(`INSERT INTO %s SELECT %s FROM copies c CROSS JOIN first_%[1]s f`, table, strings.Join(values, ", "))
}
